"""Import a folder of Bismark's files. Both types of reads are stored alike, so the format says which is wanted."""

from qiime2.plugin import model

from q2_batchcorrect.interfaces.qiime.methylation import ReadsDirectoryFormat


class BismarkFileFormat(model.BinaryFileFormat):
    def _validate_(self, level: str) -> None:
        """The reader checks every line, and passes over the other files that Bismark leaves in its folder."""


class BismarkMethylatedFormat(model.DirectoryFormat):
    files = model.FileCollection(r".+", format=BismarkFileFormat)

    @files.set_path_maker
    def file_path(self, name: str) -> str:
        return name


class BismarkCoverageFormat(model.DirectoryFormat):
    files = model.FileCollection(r".+", format=BismarkFileFormat)

    @files.set_path_maker
    def file_path(self, name: str) -> str:
        return name


def bismark_to_methylated(folder: BismarkMethylatedFormat) -> ReadsDirectoryFormat:
    return _stored(folder, "methylated")


def bismark_to_coverage(folder: BismarkCoverageFormat) -> ReadsDirectoryFormat:
    return _stored(folder, "coverage")


def _stored(folder: model.DirectoryFormat, table: str) -> ReadsDirectoryFormat:
    from q2_batchcorrect.io.bismark import read_bismark

    stored = ReadsDirectoryFormat()
    getattr(read_bismark(folder.path), table).save(stored.path / "reads.tsv")
    return stored


FORMATS = [BismarkFileFormat, BismarkMethylatedFormat, BismarkCoverageFormat]
TRANSFORMERS = [bismark_to_methylated, bismark_to_coverage]
