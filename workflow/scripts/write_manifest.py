from knnexp.cli.job import job

from knnexp.basics.files import write_json
from knnexp.runs.manifest import make_manifest

with job(snakemake) as recipe:
    write_json(snakemake.output.manifest, make_manifest(recipe, snakemake.input.files))
