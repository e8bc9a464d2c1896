"""The article's sections, and the numbers of its figures and tables."""

from urllib.parse import quote

from markupsafe import Markup


def anchor(kind: str, name: str) -> str:
    return f"{kind}-{quote(name)}"


class Outline:
    """A template fills it in as it goes. As in LaTeX, references are to the pass before."""

    def __init__(self, earlier: "Outline | None" = None) -> None:
        # The contents' words for each section, by its id.
        self.sections: dict[str, str] = {}
        # Such as `Figure 3`, by the id of each figure and table.
        self.labels: dict[str, str] = {}
        self.whole = earlier or self

    def section(self, place: str, words: str) -> str:
        self.sections[place] = words
        return place

    def place(self, noun: str, place: str) -> str:
        number = 1 + sum(label.startswith(noun) for label in self.labels.values())
        return self.labels.setdefault(place, f"{noun}\N{NO-BREAK SPACE}{number}")

    def link(self, place: str) -> str:
        """Empty for a figure or table that this run lacks."""
        label = self.whole.labels.get(place)
        return Markup('<a href="#{}">{}</a>').format(place, label) if label else ""

    def see(self, *figures: str, table: str = "") -> str:
        """Links in brackets, for the end of a clause that also stands without them."""
        places = [*(anchor("figure", name) for name in figures), anchor("table", table)]
        links = Markup(", ").join(filter(None, map(self.link, places)))
        return Markup(" ({})").format(links) if links else ""
