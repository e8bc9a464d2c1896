from knnexp.cli.job import job

from knnexp.basics.files import write_file
from knnexp.plotting.phrases import wording_form
from knnexp.report.article import article

with job(snakemake) as recipe:
    write_file(snakemake.output.page, article(recipe, snakemake.input.files))
    write_file(snakemake.output.wording, wording_form(snakemake.input.wording))
