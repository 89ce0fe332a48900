<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->
<tool id="batchcorrect_combat_m" name="batchcorrect combat-m" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="BSD-3-Clause">
    <description>Correct methylation values by ComBat on M-values</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <version_command>batchcorrect --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
        batchcorrect-galaxy combat_m '$form' --threads \${GALAXY_SLOTS:-1}
        --input table '$table' '$table.ext'
        --input metadata '$metadata' '$metadata.ext'
    ]]></command>
    <configfiles>
        <inputs name="form"/>
    </configfiles>
    <inputs>
        <param name="table" type="data" format="qza,tabular,tsv,csv,txt,xlsx" label="Table" help="Beta values (or M-values) of all batches, which may have missing values.">
            <expand macro="betas_datasets"/>
        </param>
        <param name="metadata" type="data" format="tabular,tsv,csv,txt,xlsx" label="Metadata" help="Sample metadata, with the batch column and the covariates.">
            <expand macro="metadata_datasets"/>
        </param>
        <expand macro="batch_column"/>
        <expand macro="covariates"/>
        <param argument="--reference-batch" type="text" optional="true" label="Reference batch" help="A batch for the others to resemble, which comes back unchanged. By default all move to their pooled average.">
            <sanitizer sanitize="false"/>
        </param>
        <param argument="--scale" type="select" optional="true" label="Scale" help="What a methylation table holds, if not beta values from 0 to 1: percentages, or M-values in base 2.">
            <option value="beta">beta</option>
            <option value="percent">percent</option>
            <option value="m-values">m-values</option>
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
        <data name="corrected_table" format="tabular" from_work_dir="out/table.data" label="combat-m: corrected table (${on_string})">
            <expand macro="datatype_of_table"/>
        </data>
        <data name="status" format="tabular" from_work_dir="out/status.tsv" label="combat-m: status of each feature (${on_string})"/>
        <data name="notes" format="txt" from_work_dir="out/notes.txt" label="combat-m: notes (${on_string})"/>
    </outputs>
    <tests>
        <test expect_num_outputs="3">
            <param name="table" value="betas.csv" ftype="csv"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <output name="status">
                <assert_contents>
                    <has_text_matching expression="feature\d+\tcorrected\tComBat on M-values"/>
                </assert_contents>
            </output>
            <output name="notes">
                <assert_contents>
                    <has_text_matching expression="Methods\n"/>
                </assert_contents>
            </output>
            <output name="corrected_table" ftype="csv">
                <assert_contents>
                    <has_text_matching expression="feature01,NA(,0\.\d+){39}\n"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Turns beta values into M-values, removes each batch's shift and scale by ComBat, and turns them back.

Write NA, or leave the cell empty, for a missing value. This action gives no report. ``correct`` gives one, and can use replicates; ``evaluate`` reports on any corrected table. To test for differential methylation, run ``differential`` on the raw table.

Afterwards, run ``evaluate`` on the two tables to see whether it worked.

@INPUT_HELP@

**Outputs**

- **Corrected table**: The corrected values, on the same scale. Missing stays missing.
- **Status**: For each feature: whether it was corrected, how, and how many zeros changed.
- **Notes**: What was done and what to beware of, in words.
    ]]></help>
    <citations>
        <citation type="doi">10.1093/biostatistics/kxj037</citation>
    </citations>
</tool>
