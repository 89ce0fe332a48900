"""The Galaxy tool that rewrites metadata. It is no action, since the other ways in take columns by name."""

from xml.etree.ElementTree import Element, SubElement

from q2_batchcorrect.interfaces.galaxy.tidying import TOOL
from q2_batchcorrect.spec.citations import MCLAREN_2019
from scripts.galaxy_datasets import TEXT_FORMATS

TITLE = "Make Excel, semicolon or sample-sheet metadata ready for picking columns"
_HELP = """
**What it does**

The other tools list the metadata's columns, which Galaxy can do only for tabs or commas with the header on the first
line. This tool rewrites any other metadata in that form: a file with semicolons, an Excel sheet, an Illumina sample
sheet, a table under a title or beside empty columns, or one from R with no heading above its row names.

The columns keep their order and the values their spelling. Tables of counts or methylation need no such step.
    """


def fill(tool: Element) -> None:
    """All that follows a tool's requirements."""
    command = f"batchcorrect-galaxy {TOOL} --input metadata '$metadata' '$metadata.ext'"
    SubElement(tool, "command", detect_errors="exit_code").text = command
    metadata = SubElement(SubElement(tool, "inputs"), "param", name="metadata", type="data", format=TEXT_FORMATS)
    metadata.attrib |= {"label": "Metadata", "help": "A row for each sample, under a header."}
    tidy = SubElement(SubElement(tool, "outputs"), "data", name="tidy_metadata", format="tabular")
    tidy.attrib |= {"from_work_dir": "out/metadata.tsv", "label": "tidy-metadata: metadata (${on_string})"}
    test = SubElement(SubElement(tool, "tests"), "test", expect_num_outputs="1")
    SubElement(test, "param", name="metadata", value="semicolons.csv", ftype="txt")
    contents = SubElement(SubElement(test, "output", name="tidy_metadata"), "assert_contents")
    SubElement(contents, "has_text_matching", expression=r"Sample\tbatch\tgroup\tweight\nsample01\trun\d\t\w+\t\d+,\d")
    SubElement(tool, "help").text = _HELP
    SubElement(SubElement(tool, "citations"), "citation", type="doi").text = MCLAREN_2019.doi
