"""The layouts that the field's own tools write. Patterns match whole headings, in any letter case."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    tool: str
    mark: str  # Of the headings, joined by tabs, from their start.
    ids: str = ""  # The heading of the IDs, if they would not be found without it.
    numbers: str = ""  # If only some columns hold measurements. Its group is the sample's ID.
    text: str = ""  # Columns that describe a feature, though they may hold numbers.
    dropped: str = ""  # Columns that a corrected table would outdate.
    constant: str = ""  # A column that must hold one value, since each value has a whole table of its own.
    ragged: bool = False  # The header may be a wider table's, so that its last columns are empty.


_COUNT = "num(otu|asv|phylo|phylotype)s"  # mothur's column that says how many features a row has.

FORMATS = (
    Format("mothur", r"label\tgroup\t" + _COUNT, ids="group", dropped="label|" + _COUNT, constant="label", ragged=True),
    Format("Bracken", r"name\ttaxonomy_id\ttaxonomy_lvl\t.*_num", ids="name", numbers="(.+)_num", dropped=".+_frac"),
    Format("taxpasta", r"taxonomy_id\t", ids="taxonomy_id", text="name|rank|(id_|rank_)?lineage"),
    Format(
        "HUMAnN",
        r"# ?(pathway|gene family)[^\t]*\t[^\t]+_(abundance|coverage)",
        ids="#.*",
        numbers=r"(.+)_(?:abundance|coverage)(?:-\w+)*",
    ),
    Format(
        "GenomeStudio",
        r".*\.avg_beta",
        ids="targetid|id_ref",
        numbers=r"(.+)\.avg_beta",
        dropped=r".+\.(detection pval|signal_.|intensity|avg_nbeads_.|bead_stderr_.)",
    ),
    Format("GEO", r".*\t[^\t]*detection[ ._]?p", dropped=r".*detection[ ._]?p.*"),
)
PLAIN = Format("plain", "")

# Lines that are no part of a table: GEO's descriptions, and MetaPhlAn 2's second header.
NO_DATA = re.compile(r'"?!(Series|Sample|Platform|series_matrix)_|#SampleID\tMetaphlan2_Analysis')
# Illumina's files come in sections, of which these hold something other than the table.
SECTION = re.compile(r'"?\[([\w ]+)\]"?[\s,;"]*')
OTHER_SECTIONS = re.compile(r"(?i)header|manifests|reads|\w*settings|samples table|(control|excluded).*")


def format_of(header: list[str]) -> Format:
    headings = "\t".join(header)
    return next((known for known in FORMATS if re.match(known.mark, headings, re.IGNORECASE)), PLAIN)


def places(pattern: str, header: list[str]) -> list[int]:
    """The columns whose headings match. An empty pattern matches none."""
    return [place for place, name in enumerate(header) if pattern and re.fullmatch(pattern, name, re.IGNORECASE)]
