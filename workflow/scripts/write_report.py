from knnexp.pipeline.job import job

from knnexp.files import write_file
from knnexp.report.article import article
from knnexp.report.contents import report_inputs

contents = snakemake.params.recipe
with job("report", snakemake.log[0], snakemake.output, contents):
    files = dict(zip(report_inputs(contents), snakemake.input, strict=True))
    write_file(snakemake.output.page, article(contents, files))
