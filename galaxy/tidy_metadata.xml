<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->
<tool id="batchcorrect_tidy_metadata" name="batchcorrect tidy-metadata" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="BSD-3-Clause">
    <description>Make Excel, semicolon or sample-sheet metadata ready for picking columns</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <version_command>batchcorrect --version</version_command>
    <command detect_errors="exit_code"><![CDATA[batchcorrect-galaxy tidy_metadata --input metadata '$metadata' '$metadata.ext']]></command>
    <inputs>
        <param name="metadata" type="data" format="tabular,tsv,csv,txt,xlsx" label="Metadata" help="A row for each sample, under a header."/>
    </inputs>
    <outputs>
        <data name="tidy_metadata" format="tabular" from_work_dir="out/metadata.tsv" label="tidy-metadata: metadata (${on_string})"/>
    </outputs>
    <tests>
        <test expect_num_outputs="1">
            <param name="metadata" value="semicolons.csv" ftype="txt"/>
            <output name="tidy_metadata">
                <assert_contents>
                    <has_text_matching expression="Sample\tbatch\tgroup\tweight\nsample01\trun\d\t\w+\t\d+,\d"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

The other tools list the metadata's columns, which Galaxy can do only for tabs or commas with the header on the first
line. This tool rewrites any other metadata in that form: a file with semicolons, an Excel sheet, an Illumina sample
sheet, a table under a title or beside empty columns, or one from R with no heading above its row names.

The columns keep their order and the values their spelling. Tables of counts or methylation need no such step.
    ]]></help>
    <citations>
        <citation type="doi">10.7554/eLife.46923</citation>
    </citations>
</tool>
