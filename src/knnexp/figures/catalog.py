"""The lecture figures, each with the tables that it reads. Importing this is cheap."""

LECTURE_FIGURES: dict[str, tuple[str, ...]] = {}
