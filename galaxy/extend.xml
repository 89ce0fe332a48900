<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->
<tool id="batchcorrect_extend" name="batchcorrect extend" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="BSD-3-Clause">
    <description>Add new batches to a learned model</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <version_command>batchcorrect --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
        batchcorrect-galaxy extend '$form' --threads \${GALAXY_SLOTS:-1}
        --input table '$table' '$table.ext'
        --input metadata '$metadata' '$metadata.ext'
        --input model '$model' '$model.ext'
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
model $model.element_identifier
</configfile>
    </configfiles>
    <inputs>
        <param name="table" type="data" format="qza,biom1,biom2,tabular,tsv,csv,txt,xlsx" label="Table" help="Counts, relative abundances or methylation, with features named as in the training table.">
            <expand macro="correctable_datasets"/>
        </param>
        <param name="metadata" type="data" format="tabular,tsv,csv,txt,xlsx" label="Metadata" help="Sample metadata, with the batch columns that the model was fitted on.">
            <expand macro="metadata_datasets"/>
        </param>
        <param name="model" type="data" format="qza" label="Model" help="A model from `fit`, `correct` or `extend`.">
            <expand macro="model_datasets"/>
        </param>
        <param name="coverage" type="data" format="qza,tabular,tsv,csv,txt,xlsx" optional="true" label="Coverage" help="Total reads at each site, if the table holds methylated reads.">
            <expand macro="coverage_datasets"/>
        </param>
        <expand macro="scale"/>
        <expand macro="use_covariates"/>
        <section name="advanced" title="Advanced options">
            <expand macro="assume_training_mix"/>
            <param argument="--replicate-column" type="data_column" data_ref="metadata" use_header_names="true" optional="true" label="Replicate column" help="For abundances, the metadata column that names the specimen of each bridge sample or mock, if it is not the one that the model was fitted with. For a specimen that the model does not hold, put its earlier sample in the table too."/>
        </section>
    </inputs>
    <outputs>
        <data name="corrected_table" format="tabular" from_work_dir="out/table.data" label="extend: corrected table (${on_string})">
            <expand macro="datatype_of_table"/>
        </data>
        <data name="extended_model" format="qza" from_work_dir="out/model.qza" label="extend: extended model (${on_string})"/>
        <data name="status" format="tabular" from_work_dir="out/status.tsv" label="extend: status of each feature (${on_string})"/>
        <data name="report" format="html" from_work_dir="out/report.html" label="extend: report (${on_string})"/>
        <data name="visualization" format="qzv" from_work_dir="out/report.qzv" label="extend: report for QIIME 2 (${on_string})"/>
        <data name="notes" format="txt" from_work_dir="out/notes.txt" label="extend: notes (${on_string})"/>
    </outputs>
    <tests>
        <test expect_num_outputs="6">
            <param name="table" value="table.tsv" ftype="tabular"/>
            <param name="metadata" value="next-run.tsv" ftype="tabular"/>
            <param name="model" value="model.qza" ftype="qza"/>
            <output name="corrected_table" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="feature01(\t\d+){40}\n"/>
                </assert_contents>
            </output>
            <output name="extended_model" ftype="qza">
                <assert_contents>
                    <has_archive_member path="[^/]*/data/model.json">
                        <has_text_matching expression="run3"/>
                    </has_archive_member>
                </assert_contents>
            </output>
            <output name="report">
                <assert_contents>
                    <has_text_matching expression="run3"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="6">
            <param name="table" value="betas.csv" ftype="csv"/>
            <param name="metadata" value="next-run.tsv" ftype="tabular"/>
            <param name="model" value="beta-model.qza" ftype="qza"/>
            <output name="corrected_table" ftype="csv">
                <assert_contents>
                    <has_text_matching expression="feature01,NA(,0\.\d+){39}\n"/>
                </assert_contents>
            </output>
            <output name="extended_model" ftype="qza">
                <assert_contents>
                    <has_archive_member path="[^/]*/data/model.json">
                        <has_text_matching expression="run3"/>
                    </has_archive_member>
                </assert_contents>
            </output>
            <output name="report">
                <assert_contents>
                    <has_text_matching expression="run3"/>
                </assert_contents>
            </output>
        </test>
        <test expect_failure="true">
            <param name="table" value="table.tsv" ftype="tabular"/>
            <param name="metadata" value="run-of-cases.tsv" ftype="tabular"/>
            <param name="model" value="model.qza" ftype="qza"/>
            <assert_stderr>
                <has_text text="case mix is unlike the training"/>
                <not_has_text text="Traceback"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Corrects new batches as ``apply`` does, and adds them to the model. The target and all earlier output stay as they were, and a late sample of these batches can then be given to ``apply`` alone. The report says how far each batch moved, on what evidence, and whether it now lies where the training samples do.

Use this for each new run of a study that goes on. Read the verdict, and keep the extended model.

@INPUT_HELP@

**Outputs**

- **Corrected table**: The corrected table, on the same scale and with the same samples and features.
- **Extended model**: The model, with the new batches.
- **Status**: For each feature: whether it was corrected, how, and how many zeros changed.
- **Report**: The verdict, with its figures and numbers.
- **Notes**: What was done and what to beware of, in words.
    ]]></help>
    <citations>
        <citation type="doi">10.7554/eLife.46923</citation>
        <citation type="doi">10.1093/nargab/lqaf062</citation>
    </citations>
</tool>
