<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->
<tool id="batchcorrect_nb_cqr" name="batchcorrect nb-cqr" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="BSD-3-Clause">
    <description>Correct counts by negative binomial and composite quantile regression (NB-CQR)</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <version_command>batchcorrect --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
        batchcorrect-galaxy nb_cqr '$form' --threads \${GALAXY_SLOTS:-1}
        --input table '$table' '$table.ext'
        --input metadata '$metadata' '$metadata.ext'
    ]]></command>
    <configfiles>
        <inputs name="form"/>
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
        <expand macro="reference_batch"/>
        <section name="advanced" title="Advanced options">
            <expand macro="categorical_covariates"/>
            <expand macro="exclude_column"/>
            <expand macro="exclude_values"/>
            <expand macro="exclude_kinds"/>
            <expand macro="as_published"/>
            <expand macro="random_seed"/>
            <expand macro="protect"/>
            <expand macro="quantile_levels"/>
            <expand macro="reference_rule"/>
        </section>
    </inputs>
    <outputs>
        <data name="corrected_table" format="tabular" from_work_dir="out/table.data" label="nb-cqr: corrected table (${on_string})">
            <expand macro="datatype_of_table"/>
        </data>
        <data name="status" format="tabular" from_work_dir="out/status.tsv" label="nb-cqr: status of each feature (${on_string})"/>
        <data name="notes" format="txt" from_work_dir="out/notes.txt" label="nb-cqr: notes (${on_string})"/>
    </outputs>
    <tests>
        <test expect_num_outputs="3">
            <param name="table" value="table.tsv" ftype="tabular"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <output name="status">
                <assert_contents>
                    <has_text_matching expression="feature\d+\tcorrected\tnegative binomial step"/>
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

Removes each batch's shift and dispersion from the non-zero counts of every batch, then matches what is left to a reference batch by composite quantile regression. The reference is chosen by the paper's Kruskal-Wallis rule unless you name one.

The status names the reference batch that was chosen.

Afterwards, run ``evaluate`` on the two tables to see whether it worked.

@INPUT_HELP@

**Outputs**

- **Corrected table**: The corrected counts, with the same samples and features.
- **Status**: For each feature: whether it was corrected, how, and how many zeros changed.
- **Notes**: What was done and what to beware of, in words.
    ]]></help>
    <citations>
        <citation type="doi">10.3389/fmicb.2025.1484183</citation>
        <citation type="doi">10.1038/s41467-022-33071-9</citation>
    </citations>
</tool>
