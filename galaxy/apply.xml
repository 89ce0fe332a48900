<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->
<tool id="batchcorrect_apply" name="batchcorrect apply" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="BSD-3-Clause">
    <description>Correct samples with a learned model, without their labels</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <version_command>batchcorrect --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
        batchcorrect-galaxy apply '$form' --threads \${GALAXY_SLOTS:-1}
        --input table '$table' '$table.ext'
        --input metadata '$metadata' '$metadata.ext'
        --input model '$model' '$model.ext'
        #if $coverage
        --input coverage '$coverage' '$coverage.ext'
        #end if
    ]]></command>
    <configfiles>
        <inputs name="form"/>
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
        <data name="corrected_table" format="tabular" from_work_dir="out/table.data" label="apply: corrected table (${on_string})">
            <expand macro="datatype_of_table"/>
        </data>
        <data name="status" format="tabular" from_work_dir="out/status.tsv" label="apply: status of each feature (${on_string})"/>
        <data name="notes" format="txt" from_work_dir="out/notes.txt" label="apply: notes (${on_string})"/>
    </outputs>
    <tests>
        <test expect_num_outputs="3">
            <param name="table" value="table.biom" ftype="biom1"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="model" value="model.qza" ftype="qza"/>
            <output name="corrected_table" ftype="biom1">
                <assert_contents>
                    <has_text_matching expression="Biological Observation Matrix"/>
                </assert_contents>
            </output>
            <output name="status">
                <assert_contents>
                    <has_text_matching expression="batch effect likely"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="3">
            <param name="table" value="betas.csv" ftype="csv"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="model" value="beta-model.qza" ftype="qza"/>
            <output name="corrected_table" ftype="csv">
                <assert_contents>
                    <has_text_matching expression="feature01,NA(,0\.\d+){39}\n"/>
                </assert_contents>
            </output>
            <output name="status">
                <assert_contents>
                    <has_text_matching expression="feature\d+\tcorrected"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

A sample of a batch that the model knows gets that batch's correction. A new batch is moved towards the corrected training samples, as far as its own samples and replicates show its bias. Features that the model lacks pass through.

Use this for held-out or later samples, so that their labels cannot influence the correction.

@INPUT_HELP@

**Outputs**

- **Corrected table**: The corrected table, on the same scale and with the same samples and features.
- **Status**: For each feature: whether it was corrected, how, and how many zeros changed.
- **Notes**: What was done and what to beware of, in words.
    ]]></help>
    <citations>
        <citation type="doi">10.7554/eLife.46923</citation>
        <citation type="doi">10.1093/nargab/lqaf062</citation>
    </citations>
</tool>
