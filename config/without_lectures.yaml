# Put first on --configfile, this leaves just the studies of the files after it.
lectures: false
