<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->
<tool id="batchcorrect_correct" name="batchcorrect correct" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="BSD-3-Clause">
    <description>Remove batch effects (recommended)</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <version_command>batchcorrect --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
        batchcorrect-galaxy correct '$form' --threads \${GALAXY_SLOTS:-1}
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
        <param name="table" type="data" format="qza,biom1,biom2,tabular,tsv,csv,txt,xlsx" label="Table" help="Counts, relative abundances or methylation of all batches, merged into one table.">
            <expand macro="correctable_datasets"/>
        </param>
        <param name="metadata" type="data" format="tabular,tsv,csv,txt,xlsx" label="Metadata" help="Sample metadata, with the batch column and the covariates.">
            <expand macro="metadata_datasets"/>
        </param>
        <param name="coverage" type="data" format="qza,tabular,tsv,csv,txt,xlsx" optional="true" label="Coverage" help="Total reads at each site, if the table holds methylated reads.">
            <expand macro="coverage_datasets"/>
        </param>
        <expand macro="batch_column"/>
        <expand macro="covariates"/>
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
        <data name="corrected_table" format="tabular" from_work_dir="out/table.data" label="correct: corrected table (${on_string})">
            <expand macro="datatype_of_table"/>
        </data>
        <data name="model" format="qza" from_work_dir="out/model.qza" label="correct: model (${on_string})"/>
        <data name="status" format="tabular" from_work_dir="out/status.tsv" label="correct: status of each feature (${on_string})"/>
        <data name="report" format="html" from_work_dir="out/report.html" label="correct: report (${on_string})"/>
        <data name="visualization" format="qzv" from_work_dir="out/report.qzv" label="correct: report for QIIME 2 (${on_string})"/>
        <data name="notes" format="txt" from_work_dir="out/notes.txt" label="correct: notes (${on_string})"/>
    </outputs>
    <tests>
        <test expect_num_outputs="6">
            <param name="table" value="table.tsv" ftype="tabular"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <output name="corrected_table" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="feature01(\t\d+){40}\n"/>
                </assert_contents>
            </output>
            <output name="report">
                <assert_contents>
                    <has_text_matching expression="The correction worked"/>
                </assert_contents>
            </output>
            <output name="model" ftype="qza">
                <assert_contents>
                    <has_archive_member path="[^/]*/data/model.json">
                        <has_text_matching expression="run2"/>
                    </has_archive_member>
                </assert_contents>
            </output>
            <assert_stdout>
                <has_text_matching expression="^The correction worked"/>
            </assert_stdout>
        </test>
        <test expect_num_outputs="6">
            <param name="table" value="table.qza" ftype="qza"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <output name="corrected_table" ftype="qza">
                <assert_contents>
                    <has_archive_member path="[^/]*/metadata.yaml">
                        <has_text_matching expression="FeatureTable\[Frequency\]"/>
                    </has_archive_member>
                </assert_contents>
            </output>
            <output name="status">
                <assert_contents>
                    <has_text_matching expression="pooled batches"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="6">
            <param name="table" value="betas.csv" ftype="csv"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <output name="corrected_table" ftype="csv">
                <assert_contents>
                    <has_text_matching expression="feature01,NA(,0\.\d+){39}\n"/>
                </assert_contents>
            </output>
            <output name="model" ftype="qza">
                <assert_contents>
                    <has_archive_member path="[^/]*/data/model.json">
                        <has_text_matching expression="correct_methylation"/>
                    </has_archive_member>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="6">
            <param name="table" value="methylated.tsv" ftype="tabular"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <param name="coverage" value="coverage.tsv" ftype="tabular"/>
            <output name="corrected_table" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="feature01(\t\d+){40}\n"/>
                </assert_contents>
            </output>
            <output name="model" ftype="qza">
                <assert_contents>
                    <has_archive_member path="[^/]*/data/model.json">
                        <has_text_matching expression="correct_methylation"/>
                    </has_archive_member>
                </assert_contents>
            </output>
        </test>
        <test expect_failure="true">
            <param name="table" value="table.tsv" ftype="tabular"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="4"/>
            <assert_stderr>
                <has_text text="'site' is confounded with 'batch'"/>
                <not_has_text text="Traceback"/>
            </assert_stderr>
        </test>
        <test expect_num_outputs="6">
            <param name="table" value="table.tsv" ftype="tabular"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <output name="status">
                <assert_contents>
                    <has_text_matching expression="feature\d+\tcorrected\tbatch effect likely"/>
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

Gives the corrected table, a report on whether it worked, and a model for later samples. For abundances, it finds the factor by which each batch over- or under-counts each feature, and divides it out. No feature appears in a sample or leaves it, and each sample keeps its total. For methylation, it corrects each probe's mean and spread, for chip, plate and position together. Batches move to their average, or to a reference batch, which comes back unchanged. A sample's group is never written into its values.

Read the verdict at the top of the report first. Use the corrected table for ordination, clustering, plots and prediction. To test which features differ between groups, run ``differential`` on the raw table.

@INPUT_HELP@

**Outputs**

- **Corrected table**: The corrected table, on the same scale and with the same samples and features.
- **Model**: The learned correction, for ``apply`` and ``extend``.
- **Status**: For each feature: whether it was corrected, how, and how many zeros changed.
- **Report**: The verdict, with its figures and numbers.
- **Notes**: What was done and what to beware of, in words.
    ]]></help>
    <citations>
        <citation type="doi">10.7554/eLife.46923</citation>
        <citation type="doi">10.1093/nargab/lqaf062</citation>
    </citations>
</tool>
