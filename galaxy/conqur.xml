<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->
<tool id="batchcorrect_conqur" name="batchcorrect conqur" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="BSD-3-Clause">
    <description>Correct counts by conditional quantile regression (ConQuR)</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <version_command>batchcorrect --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
        batchcorrect-galaxy conqur '$form' --threads \${GALAXY_SLOTS:-1}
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
            <expand macro="library_size"/>
            <param argument="--quantile-fit" type="select" label="Quantile fit" help="How abundance is fitted: each quantile freely, with a lasso penalty, or with slopes shared by all quantiles.">
                <option value="standard" selected="true">standard</option>
                <option value="lasso">lasso</option>
                <option value="composite">composite</option>
            </param>
            <param argument="--lasso-penalty" type="select" optional="true" label="Lasso penalty" help="The lasso's strength, for p coefficients and n non-zeros. By default the weaker, 2p/n.">
                <option value="2p/n">2p/n</option>
                <option value="2p/logn">2p/logn</option>
            </param>
            <param argument="--logistic-lasso" type="boolean" checked="false" label="Logistic lasso" help="Fit presence with a lasso penalty, chosen by cross-validation."/>
            <param argument="--interpolate" type="boolean" checked="false" label="Interpolate" help="Ramp up from zero to the lowest fitted quantiles, in place of a step."/>
            <param argument="--simple-match" type="boolean" checked="false" label="Simple match" help="Match each batch's own quantiles to the reference's, with no model. Covariates are then not protected."/>
        </section>
    </inputs>
    <outputs>
        <data name="corrected_table" format="tabular" from_work_dir="out/table.data" label="conqur: corrected table (${on_string})">
            <expand macro="datatype_of_table"/>
        </data>
        <data name="status" format="tabular" from_work_dir="out/status.tsv" label="conqur: status of each feature (${on_string})"/>
        <data name="notes" format="txt" from_work_dir="out/notes.txt" label="conqur: notes (${on_string})"/>
    </outputs>
    <tests>
        <test expect_num_outputs="3">
            <param name="table" value="table.tsv" ftype="tabular"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="5"/>
            <param name="variable_of_interest" value="3"/>
            <param name="reference_batch" value="run 'two'; $(echo 2) &amp; `id` "/>
            <output name="status">
                <assert_contents>
                    <has_text_matching expression="corrected\ttwo-part model.*reference batch 'run 'two'; \$\(echo 2\) &amp; `id`'"/>
                </assert_contents>
            </output>
        </test>
        <test expect_failure="true">
            <param name="table" value="table.tsv" ftype="tabular"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="5"/>
            <param name="variable_of_interest" value="3"/>
            <param name="reference_batch" value="run9"/>
            <assert_stderr>
                <has_text text="'run9' is not in column 'it's a run; $(touch pwned)'"/>
                <not_has_text text="Traceback"/>
            </assert_stderr>
        </test>
        <test expect_num_outputs="3">
            <param name="table" value="table.tsv" ftype="tabular"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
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

Models each feature's presence by logistic regression and its abundance by quantile regression, then moves each batch onto the distribution that its samples would have in the reference batch. By default one map serves all samples of a batch, so no covariate is written into the table. It fills some zeros with traces, and brings the batches to the depth of the reference, which by default is the largest batch.

Name a reference batch if one is known to be of good quality.

Afterwards, run ``evaluate`` on the two tables to see whether it worked.

@INPUT_HELP@

**Outputs**

- **Corrected table**: The corrected counts, with the same samples and features.
- **Status**: For each feature: whether it was corrected, how, and how many zeros changed.
- **Notes**: What was done and what to beware of, in words.
    ]]></help>
    <citations>
        <citation type="doi">10.1038/s41467-022-33071-9</citation>
    </citations>
</tool>
