<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->
<tool id="batchcorrect_tune_conqur" name="batchcorrect tune-conqur" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="BSD-3-Clause">
    <description>ConQuR, with its reference batch and fitting strategies tuned</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <version_command>batchcorrect --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
        batchcorrect-galaxy tune_conqur '$form' --threads \${GALAXY_SLOTS:-1}
        --input table '$table' '$table.ext'
        --input metadata '$metadata' '$metadata.ext'
        --names '$names'
        && mkdir -p '$report.extra_files_path' && cp out/report/* '$report.extra_files_path'
    ]]></command>
    <configfiles>
        <inputs name="form"/>
        <configfile name="names">table $table.element_identifier
metadata $metadata.element_identifier
</configfile>
    </configfiles>
    <inputs>
        <param name="table" type="data" format="qza,biom1,biom2,tabular,tsv,csv,txt,xlsx" label="Table" help="Read counts of all batches, merged into one table and not normalised.">
            <expand macro="counts_datasets"/>
        </param>
        <param name="metadata" type="data" format="tabular,tsv,csv,txt,xlsx" label="Metadata" help="Sample metadata, with the batch column and the covariates.">
            <expand macro="metadata_datasets"/>
        </param>
        <expand macro="batch_column"/>
        <expand macro="covariates"/>
        <section name="advanced" title="Advanced options">
            <expand macro="categorical_covariates"/>
            <expand macro="exclude_column"/>
            <expand macro="exclude_values"/>
            <expand macro="exclude_kinds"/>
            <expand macro="as_published"/>
            <expand macro="random_seed"/>
            <expand macro="protect"/>
            <expand macro="quantile_levels"/>
            <expand macro="library_size"/>
            <param argument="--reference-batches" type="text" optional="true" area="true" label="Reference batches" help="The batches to try as the reference. By default all of them, or the ten largest. One on each line.">
                <sanitizer sanitize="false"/>
            </param>
        </section>
    </inputs>
    <outputs>
        <data name="corrected_table" format="tabular" from_work_dir="out/table.data" label="tune-conqur: corrected table (${on_string})">
            <expand macro="datatype_of_table"/>
        </data>
        <data name="status" format="tabular" from_work_dir="out/status.tsv" label="tune-conqur: status of each feature (${on_string})"/>
        <data name="report" format="html" from_work_dir="out/report.html" label="tune-conqur: report (${on_string})"/>
        <data name="visualization" format="qzv" from_work_dir="out/report.qzv" label="tune-conqur: report for QIIME 2 (${on_string})"/>
        <data name="notes" format="txt" from_work_dir="out/notes.txt" label="tune-conqur: notes (${on_string})"/>
    </outputs>
    <tests>
        <test expect_num_outputs="5">
            <param name="table" value="table.tsv" ftype="tabular"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <section name="advanced">
                <param name="quantile_levels" value="19"/>
            </section>
            <output name="status">
                <assert_contents>
                    <has_text_matching expression="feature\d+\tcorrected\ttwo-part model"/>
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

Tries 18 strategies on the features in each range of prevalence, for each candidate reference batch, and keeps the table with the least batch effect. The report shows what was chosen.

It takes about as long as fifty runs of ``conqur``.

Afterwards, run ``evaluate`` on the two tables to see whether it worked.

@INPUT_HELP@

**Outputs**

- **Corrected table**: The corrected counts, with the same samples and features.
- **Status**: For each feature: whether it was corrected, how, and how many zeros changed.
- **Report**: What was chosen, and how the candidates scored.
- **Notes**: What was done and what to beware of, in words.
    ]]></help>
    <citations>
        <citation type="doi">10.1038/s41467-022-33071-9</citation>
    </citations>
</tool>
