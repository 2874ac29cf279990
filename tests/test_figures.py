"""What the report's figures share."""

from matplotlib.figure import Figure

from sepsis.report.figures.parts import in_whole_numbers


def test_a_single_epoch_gets_a_whole_tick():
    axes = Figure().subplots()
    axes.plot([1], [0.5])
    in_whole_numbers(axes.xaxis)
    low, high = axes.get_xlim()
    assert [each for each in axes.get_xticks() if low <= each <= high] == [1]
