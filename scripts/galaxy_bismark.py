"""The Galaxy tool that merges a collection of Bismark files. It is no action, since the other ways in need none."""

from xml.etree.ElementTree import Element, SubElement

from q2_batchcorrect.interfaces.galaxy.bismark import TOOL
from q2_batchcorrect.spec.citations import WANG_2025

TITLE = "Merge Bismark coverage files into methylated reads and coverage"
_LISTING = "#for $name in $files.keys()\n$files[$name]\t$name\n#end for\n"
_HELP = """
**What it does**

Merges a list of Bismark coverage files, one for each sample, into two tables with sites in rows. Give the methylated
reads to ``check``, ``correct`` or ``differential`` as the *table*, and the other table as the *coverage*.

A sample is named after its dataset, less the endings that Bismark and Trim Galore add. A site that a sample lacks has
a coverage of 0. A dataset whose name ends in ``.CpG_report.txt`` is read as a CpG report.
    """
# Each output's label, and what the test expects in it.
_OUTPUTS = {
    "methylated": ("methylated reads", r"site\tliver\tlung\nchr1:10\t3\t0\n"),
    "coverage": ("coverage", r"chr1:10\t4\t0\nchr2:20\t2\t5\n"),
}


def fill(tool: Element) -> None:
    """All that follows a tool's requirements."""
    SubElement(tool, "command", detect_errors="exit_code").text = f"batchcorrect-galaxy {TOOL} '$listing'"
    SubElement(SubElement(tool, "configfiles"), "configfile", name="listing").text = _LISTING
    files = SubElement(SubElement(tool, "inputs"), "param", name="files", type="data_collection")
    files.attrib |= {"collection_type": "list", "format": "tabular,txt", "label": "Bismark coverage files"}
    files.set("help", "One for each sample, named after it.")
    outputs = SubElement(tool, "outputs")
    test = SubElement(SubElement(tool, "tests"), "test", expect_num_outputs=str(len(_OUTPUTS)))
    collection = SubElement(SubElement(test, "param", name="files"), "collection", type="list")
    for sample in ("liver", "lung"):
        name = f"{sample}_bismark_bt2.bismark.cov.gz"
        SubElement(collection, "element", name=name, value=f"{sample}.cov", ftype="tabular")
    for name, (label, expected) in _OUTPUTS.items():
        data = SubElement(outputs, "data", name=name, format="tabular", from_work_dir=f"out/{name}.tsv")
        data.set("label", f"merge-bismark: {label} (${{on_string}})")
        contents = SubElement(SubElement(test, "output", name=name), "assert_contents")
        SubElement(contents, "has_text_matching", expression=expected)
    SubElement(tool, "help").text = _HELP
    SubElement(SubElement(tool, "citations"), "citation", type="doi").text = WANG_2025.doi
