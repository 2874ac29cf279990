"""Stays with continuous doses and severity scores, for models that forecast either."""

from sepsis_data.forecasts.courses import Courses
from sepsis_data.forecasts.datamodule import ForecastData, save_courses
from sepsis_data.forecasts.inputs import ForecastInputs

__all__ = ["Courses", "ForecastData", "ForecastInputs", "save_courses"]
