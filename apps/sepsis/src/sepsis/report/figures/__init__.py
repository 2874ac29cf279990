"""The figures of each report, as SVG data URIs."""
