<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->
<tool id="batchcorrect_merge_bismark" name="batchcorrect merge-bismark" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="BSD-3-Clause">
    <description>Merge Bismark coverage files into methylated reads and coverage</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <version_command>batchcorrect --version</version_command>
    <command detect_errors="exit_code"><![CDATA[batchcorrect-galaxy merge_bismark '$listing']]></command>
    <configfiles>
        <configfile name="listing">#for $name in $files.keys()
$files[$name]	$name
#end for
</configfile>
    </configfiles>
    <inputs>
        <param name="files" type="data_collection" collection_type="list" format="tabular,txt" label="Bismark coverage files" help="One for each sample, named after it."/>
    </inputs>
    <outputs>
        <data name="methylated" format="tabular" from_work_dir="out/methylated.tsv" label="merge-bismark: methylated reads (${on_string})"/>
        <data name="coverage" format="tabular" from_work_dir="out/coverage.tsv" label="merge-bismark: coverage (${on_string})"/>
    </outputs>
    <tests>
        <test expect_num_outputs="2">
            <param name="files">
                <collection type="list">
                    <element name="liver_bismark_bt2.bismark.cov.gz" value="liver.cov" ftype="tabular"/>
                    <element name="lung_bismark_bt2.bismark.cov.gz" value="lung.cov" ftype="tabular"/>
                </collection>
            </param>
            <output name="methylated">
                <assert_contents>
                    <has_text_matching expression="site\tliver\tlung\nchr1:10\t3\t0\n"/>
                </assert_contents>
            </output>
            <output name="coverage">
                <assert_contents>
                    <has_text_matching expression="chr1:10\t4\t0\nchr2:20\t2\t5\n"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Merges a list of Bismark coverage files, one for each sample, into two tables with sites in rows. Give the methylated
reads to ``check``, ``correct`` or ``differential`` as the *table*, and the other table as the *coverage*.

A sample is named after its dataset, less the endings that Bismark and Trim Galore add. A site that a sample lacks has
a coverage of 0. A dataset whose name ends in ``.CpG_report.txt`` is read as a CpG report.
    ]]></help>
    <citations>
        <citation type="doi">10.1093/nargab/lqaf062</citation>
    </citations>
</tool>
