<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->
<tool id="batchcorrect_combat_biseq" name="batchcorrect combat-biseq" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="BSD-3-Clause">
    <description>Correct bisulfite read counts by beta-binomial regression (ComBat-biseq)</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <version_command>batchcorrect --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
        batchcorrect-galaxy combat_biseq '$form' --threads \${GALAXY_SLOTS:-1}
        --input table '$table' '$table.ext'
        --input metadata '$metadata' '$metadata.ext'
        --input coverage '$coverage' '$coverage.ext'
    ]]></command>
    <configfiles>
        <inputs name="form"/>
    </configfiles>
    <inputs>
        <param name="table" type="data" format="qza,tabular,tsv,csv,txt,xlsx" label="Table" help="Methylated reads at each site.">
            <expand macro="methylated_datasets"/>
        </param>
        <param name="metadata" type="data" format="tabular,tsv,csv,txt,xlsx" label="Metadata" help="Sample metadata, with the batch column and the covariates.">
            <expand macro="metadata_datasets"/>
        </param>
        <param name="coverage" type="data" format="qza,tabular,tsv,csv,txt,xlsx" label="Coverage" help="Total reads at each site, with the sites in the same order.">
            <expand macro="coverage_datasets"/>
        </param>
        <expand macro="batch_column"/>
        <expand macro="covariates"/>
        <param argument="--reference-batch" type="text" optional="true" label="Reference batch" help="A batch for the others to resemble, which comes back unchanged. By default all move to their pooled average.">
            <sanitizer sanitize="false"/>
        </param>
        <section name="advanced" title="Advanced options">
            <expand macro="categorical_covariates"/>
            <expand macro="exclude_column"/>
            <expand macro="exclude_values"/>
            <expand macro="exclude_kinds"/>
            <expand macro="as_published"/>
            <expand macro="random_seed"/>
            <expand macro="protect"/>
            <expand macro="other_batch_columns"/>
            <expand macro="mean_only"/>
        </section>
    </inputs>
    <outputs>
        <data name="corrected_table" format="tabular" from_work_dir="out/table.data" label="combat-biseq: corrected table (${on_string})">
            <expand macro="datatype_of_table"/>
        </data>
        <data name="status" format="tabular" from_work_dir="out/status.tsv" label="combat-biseq: status of each feature (${on_string})"/>
        <data name="notes" format="txt" from_work_dir="out/notes.txt" label="combat-biseq: notes (${on_string})"/>
    </outputs>
    <tests>
        <test expect_num_outputs="3">
            <param name="table" value="methylated.tsv" ftype="tabular"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <param name="coverage" value="coverage.tsv" ftype="tabular"/>
            <output name="status">
                <assert_contents>
                    <has_text_matching expression="feature\d+\tcorrected\tbeta-binomial"/>
                </assert_contents>
            </output>
            <output name="notes">
                <assert_contents>
                    <has_text_matching expression="Methods\n"/>
                </assert_contents>
            </output>
            <output name="corrected_table" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="feature01(\t\d+){40}\n"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

As ComBat-met, for methylated reads out of each site's coverage. The coverage does not change.

Divide the corrected reads by the coverage to get methylation levels. This action gives no report. ``correct`` gives one, and can use replicates; ``evaluate`` reports on any corrected table. To test for differential methylation, run ``differential`` on the raw table.

Afterwards, run ``evaluate`` on the two tables to see whether it worked.

@INPUT_HELP@

**Outputs**

- **Corrected table**: The corrected methylated reads, out of the same coverage.
- **Status**: For each feature: whether it was corrected, how, and how many zeros changed.
- **Notes**: What was done and what to beware of, in words.
    ]]></help>
    <citations>
        <citation type="doi">10.1093/nargab/lqaf062</citation>
    </citations>
</tool>
