<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->
<tool id="batchcorrect_validate" name="batchcorrect validate" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="BSD-3-Clause">
    <description>Does a classifier carry to a new batch, and does the correction help?</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <version_command>batchcorrect --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
        batchcorrect-galaxy validate '$form' --threads \${GALAXY_SLOTS:-1}
        --input table '$table' '$table.ext'
        --input metadata '$metadata' '$metadata.ext'
        #if $coverage
        --input coverage '$coverage' '$coverage.ext'
        #end if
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
        <param name="table" type="data" format="qza,biom1,biom2,tabular,tsv,csv,txt,xlsx" label="Table" help="The uncorrected table: counts, relative abundances or methylation values.">
            <expand macro="any_table_datasets"/>
        </param>
        <param name="metadata" type="data" format="tabular,tsv,csv,txt,xlsx" label="Metadata" help="Sample metadata, with the batch column and the covariates.">
            <expand macro="metadata_datasets"/>
        </param>
        <param name="coverage" type="data" format="qza,tabular,tsv,csv,txt,xlsx" optional="true" label="Coverage" help="Total reads at each site, if the table holds methylated reads.">
            <expand macro="coverage_datasets"/>
        </param>
        <expand macro="batch_column"/>
        <param name="variable_of_interest" type="data_column" data_ref="metadata" use_header_names="true" label="Variable of interest" help="The biology that the study is about, such as disease: the first of the covariates."/>
        <param argument="--covariates" type="data_column" data_ref="metadata" use_header_names="true" optional="true" multiple="true" label="Adjust for" help="Further covariates, such as age or sex."/>
        <param argument="--subject-column" type="data_column" data_ref="metadata" use_header_names="true" optional="true" label="Subject column" help="For repeated measures, the metadata column that names each sample's subject. Repeats then do not count as independent evidence, and subjects who span batches help to measure the batch effect."/>
        <expand macro="reference_batch"/>
        <expand macro="scale"/>
        <section name="advanced" title="Advanced options">
            <expand macro="categorical_covariates"/>
            <param argument="--exclude-column" type="data_column" data_ref="metadata" use_header_names="true" optional="true" label="Exclude column" help="The metadata column that marks blanks and mock communities. They come back unchanged, and are not analysed as samples. A mock helps to measure the batch effect only if &quot;Replicate column&quot; names it too."/>
            <expand macro="exclude_values"/>
            <expand macro="exclude_kinds"/>
            <expand macro="reference_rule"/>
            <expand macro="zeros"/>
            <expand macro="other_batch_columns"/>
            <expand macro="random_seed"/>
            <expand macro="protect"/>
            <expand macro="replicate_column"/>
        </section>
    </inputs>
    <outputs>
        <data name="report" format="html" from_work_dir="out/report.html" label="validate: report (${on_string})"/>
        <data name="visualization" format="qzv" from_work_dir="out/report.qzv" label="validate: report for QIIME 2 (${on_string})"/>
    </outputs>
    <tests>
        <test expect_num_outputs="2">
            <param name="table" value="table.tsv" ftype="tabular"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <output name="report">
                <assert_contents>
                    <has_text_matching expression="Mean AUC on held-out batches is [01]\.\d\d"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="2">
            <param name="table" value="betas.csv" ftype="csv"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <output name="report">
                <assert_contents>
                    <has_text_matching expression="Mean AUC on held-out batches is [01]\.\d\d"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="2">
            <param name="table" value="methylated.tsv" ftype="tabular"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <param name="coverage" value="coverage.tsv" ftype="tabular"/>
            <output name="report">
                <assert_contents>
                    <has_text_matching expression="Mean AUC on held-out batches is [01]\.\d\d"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Leaves out each batch in turn, and fits ``correct``, a random forest and a linear model for the first covariate to the rest. It corrects the batch without its labels, and predicts it. The verdict says whether each model beats chance there and does as well as within a batch, and then whether the correction helps, hurts or ties.

Choose the variable of interest: it is what the models predict. *Cannot tell* means that the study has too few samples or batches for an answer.

@INPUT_HELP@

**Outputs**

- **Report**: The verdict, with its figures and numbers.
    ]]></help>
    <citations>
        <citation type="doi">10.7554/eLife.46923</citation>
    </citations>
</tool>
