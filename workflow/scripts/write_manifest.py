from pathlib import Path

from knnexp.pipeline.job import job

from knnexp.files import write_json
from knnexp.proof.manifest import make_manifest

recipe, manifest = snakemake.params.recipe, Path(snakemake.output.manifest)
with job("manifest", snakemake.log[0], snakemake.output, recipe):
    write_json(manifest, make_manifest(recipe, manifest.parent))
