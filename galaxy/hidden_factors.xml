<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->
<tool id="batchcorrect_hidden_factors" name="batchcorrect hidden-factors" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="BSD-3-Clause">
    <description>Find batches that nobody recorded (SVA and RUVm)</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <version_command>batchcorrect --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
        batchcorrect-galaxy hidden_factors '$form' --threads \${GALAXY_SLOTS:-1}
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
        <param name="table" type="data" format="qza,biom1,biom2,tabular,tsv,csv,txt,xlsx" label="Table" help="The uncorrected table: counts, relative abundances, beta values or M-values.">
            <expand macro="values_datasets"/>
        </param>
        <param name="metadata" type="data" format="tabular,tsv,csv,txt,xlsx" label="Metadata" help="Sample metadata. Every column is compared with the factors.">
            <expand macro="metadata_datasets"/>
        </param>
        <param argument="--batch-column" type="data_column" data_ref="metadata" use_header_names="true" optional="true" label="Batch column" help="The metadata column that names each sample's batch (sequencing run, plate, study). Its values are always labels, even if they are digits. Leave it out if no batch was recorded."/>
        <expand macro="covariates"/>
        <expand macro="subject_column"/>
        <param argument="--method" type="select" label="Method" help="'sva' weighs each feature by how likely it is to follow the factors and not the covariates. 'ruv' uses control features, which show no sign of following the covariates.">
            <option value="sva" selected="true">sva</option>
            <option value="ruv">ruv</option>
        </param>
        <expand macro="scale"/>
        <section name="advanced" title="Advanced options">
            <expand macro="categorical_covariates"/>
            <expand macro="exclude_column"/>
            <expand macro="exclude_values"/>
            <expand macro="exclude_kinds"/>
            <expand macro="as_published"/>
            <expand macro="random_seed"/>
            <param argument="--n-factors" type="integer" min="1" max="100" optional="true" label="Number of factors" help="The number of factors. Leave it out to take those that stand out from noise."/>
            <expand macro="other_batch_columns"/>
            <param argument="--n-controls" type="integer" min="2" max="1000000" optional="true" label="N controls" help="For RUVm as published: take this many of the least significant features as controls. Leave it out to take those with a q-value over 0.5."/>
            <param argument="--ruv2" type="boolean" checked="false" label="Ruv2" help="For RUVm as published: run RUV-2, which needs &quot;Number of factors&quot;. Otherwise RUV-4 runs if &quot;Number of factors&quot; is given, and RUV-inverse if not."/>
        </section>
    </inputs>
    <outputs>
        <data name="factors" format="tabular" from_work_dir="out/factors.tsv" label="hidden-factors: factors (${on_string})"/>
        <data name="factors_artifact" format="qza" from_work_dir="out/factors.qza" label="hidden-factors: factors for QIIME 2 (${on_string})"/>
        <data name="corrected_table" format="tabular" from_work_dir="out/table.data" label="hidden-factors: corrected table (${on_string})">
            <expand macro="datatype_of_table"/>
        </data>
        <data name="report" format="html" from_work_dir="out/report.html" label="hidden-factors: report (${on_string})"/>
        <data name="visualization" format="qzv" from_work_dir="out/report.qzv" label="hidden-factors: report for QIIME 2 (${on_string})"/>
        <data name="notes" format="txt" from_work_dir="out/notes.txt" label="hidden-factors: notes (${on_string})"/>
    </outputs>
    <tests>
        <test expect_num_outputs="6">
            <param name="table" value="table.tsv" ftype="tabular"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="variable_of_interest" value="3"/>
            <section name="advanced">
                <param name="n_factors" value="1"/>
            </section>
            <output name="factors">
                <assert_contents>
                    <has_text_matching expression="sample-id\tfactor_1\nsample01\t-?\d"/>
                </assert_contents>
            </output>
            <output name="corrected_table" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="feature01(\t\d+){40}\n"/>
                </assert_contents>
            </output>
            <output name="report">
                <assert_contents>
                    <has_text_matching expression="Columns that go"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="6">
            <param name="table" value="betas.csv" ftype="csv"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <param name="method" value="ruv"/>
            <output name="corrected_table" ftype="csv">
                <assert_contents>
                    <has_text_matching expression="feature01,NA,0"/>
                </assert_contents>
            </output>
            <output name="report">
                <assert_contents>
                    <has_text_matching expression="No hidden factor"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Estimates patterns that many features share and that the named columns do not explain, shows which metadata columns go with them, and gives a table without them, for plots.

Name the biology to keep as covariates: any that is not named may be taken for a factor and removed. To test features, run ``differential`` on the raw table with its option hidden-factors.

@INPUT_HELP@

**Outputs**

- **Factors**: Each sample's value of each factor.
- **Corrected table**: The table without the factors and any named batches, for plots.
- **Report**: The verdict, with its figures and numbers.
- **Notes**: What was done and what to beware of, in words.
    ]]></help>
    <citations>
        <citation type="doi">10.1073/pnas.0808709105</citation>
        <citation type="doi">10.1093/nar/gkv526</citation>
    </citations>
</tool>
