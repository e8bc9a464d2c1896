"""results/report.html: the whole run as one article that opens offline."""
