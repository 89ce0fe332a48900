<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->
<tool id="batchcorrect_percentile" name="batchcorrect percentile" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="BSD-3-Clause">
    <description>Turn a case-control study into percentiles of each batch's controls</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <version_command>batchcorrect --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
        batchcorrect-galaxy percentile '$form' --threads \${GALAXY_SLOTS:-1}
        --input table '$table' '$table.ext'
        --input metadata '$metadata' '$metadata.ext'
    ]]></command>
    <configfiles>
        <inputs name="form"/>
    </configfiles>
    <inputs>
        <param name="table" type="data" format="qza,biom1,biom2,tabular,tsv,csv,txt,xlsx" label="Table" help="Counts or relative abundances of all batches, merged into one table.">
            <expand macro="any_abundances_datasets"/>
        </param>
        <param name="metadata" type="data" format="tabular,tsv,csv,txt,xlsx" label="Metadata" help="Sample metadata, with the batch column and the covariates.">
            <expand macro="metadata_datasets"/>
        </param>
        <expand macro="batch_column"/>
        <param argument="--control-column" type="data_column" data_ref="metadata" use_header_names="true" label="Control column" help="The metadata column that tells controls from cases."/>
        <param argument="--control-level" type="text" optional="false" label="Control level" help="The value in &quot;Control column&quot; that marks a control, such as healthy.">
            <sanitizer sanitize="false"/>
        </param>
        <expand macro="covariates"/>
        <expand macro="scale"/>
        <section name="advanced" title="Advanced options">
            <expand macro="categorical_covariates"/>
            <expand macro="exclude_column"/>
            <expand macro="exclude_values"/>
            <expand macro="exclude_kinds"/>
            <expand macro="as_published"/>
            <expand macro="random_seed"/>
            <expand macro="protect"/>
            <param argument="--min-prevalence" type="float" value="0.3" min="0" max="1" label="Min prevalence" help="Drop a feature that is in less than this share of some batch's samples."/>
        </section>
    </inputs>
    <outputs>
        <data name="corrected_table" format="tabular" from_work_dir="out/table.data" label="percentile: corrected table (${on_string})">
            <expand macro="datatype_of_table"/>
        </data>
        <data name="status" format="tabular" from_work_dir="out/status.tsv" label="percentile: status of each feature (${on_string})"/>
        <data name="notes" format="txt" from_work_dir="out/notes.txt" label="percentile: notes (${on_string})"/>
    </outputs>
    <tests>
        <test expect_num_outputs="3">
            <param name="table" value="table.tsv" ftype="tabular"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <param name="control_column" value="3"/>
            <param name="control_level" value="control"/>
            <output name="status">
                <assert_contents>
                    <has_text_matching expression="feature\d+\tcorrected\tpercentile of"/>
                </assert_contents>
            </output>
            <output name="notes">
                <assert_contents>
                    <has_text_matching expression="Methods\n"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Every batch needs controls. The output is percentiles from 0 to 100, not counts, and lacks the features too rare to rank, which the status lists.

Type the control level as the metadata spells it. Percentiles cannot be rarefied.

@INPUT_HELP@

**Outputs**

- **Corrected table**: Percentiles of the features that are common in every batch.
- **Status**: For each feature: whether it was corrected, how, and how many zeros changed.
- **Notes**: What was done and what to beware of, in words.
    ]]></help>
    <citations>
        <citation type="doi">10.1371/journal.pcbi.1006102</citation>
    </citations>
</tool>
