"""One module for each figure of the catalog, with one function `draw`.

No figure imports another, so an edit of one redraws only that one.
"""
