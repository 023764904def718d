"""The files of a new project, from the shipped examples."""

from pathlib import Path

from bayesmodels.config.schema import json_schema
from bayesmodels.errors import InputError, suggest
from bayesmodels.system.files import json_text
from bayesmodels.workflow.study import Job

SCHEMA_FILE = "analysis.schema.json"
SNAKEFILE = '''\
"""`snakemake --cores 2` takes every config in configs/ to a report in results/. Add rules of your own below."""

from bayesmodels.workflow import RULES


include: RULES


rule all:
    input:
        rules.study.output,
'''


def examples() -> dict[str, Path]:
    """A wheel carries them inside the package; a checkout has them at its top."""
    package = Path(__file__).parents[1]
    folder = package / "examples" if (package / "examples").is_dir() else package.parent / "configs"
    return {config.stem: config for config in sorted(folder.glob("*.yaml"))}


def project_files(names: list[str]) -> dict[Path, bytes]:
    shipped, files = examples(), {}
    for name in shipped if "all" in names else names:
        if not (config := shipped.get(name.removesuffix(".yaml"))):
            raise InputError(f"there is no example `{name}`.", suggest(name, shipped, "examples"))
        for_editors = f"# yaml-language-server: $schema=../{SCHEMA_FILE}\n".encode()
        files["configs" / Path(config.name)] = for_editors + config.read_bytes()
        for data in Job(config, Path()).data_files:
            files["configs" / data.relative_to(config.parent)] = data.read_bytes()
    return files | {Path("Snakefile"): SNAKEFILE.encode(), Path(SCHEMA_FILE): json_text(json_schema()).encode()}
