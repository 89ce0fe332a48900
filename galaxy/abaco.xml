<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->
<tool id="batchcorrect_abaco" name="batchcorrect abaco" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="BSD-3-Clause">
    <description>Correct counts with an adversarial autoencoder (ABaCo)</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements">
        <requirement type="package" version="2.13.0">pytorch</requirement>
    </expand>
    <version_command>batchcorrect --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
        batchcorrect-galaxy abaco '$form' --threads \${GALAXY_SLOTS:-1}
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
            <param argument="--prior" type="select" label="Prior" help="The latent prior: a VampPrior mixture or a mixture of Gaussians, with a component for each group, or one standard normal.">
                <option value="vamp" selected="true">vamp</option>
                <option value="gaussians">gaussians</option>
                <option value="normal">normal</option>
            </param>
            <param argument="--likelihood" type="select" label="Likelihood" help="Negative binomial, with or without zero inflation.">
                <option value="zinb" selected="true">zinb</option>
                <option value="nb">nb</option>
            </param>
            <param argument="--latent-dimensions" type="integer" value="16" min="3" max="256" label="Latent dimensions" help="The size of the latent space."/>
            <param argument="--training-length" type="float" value="1.0" min="0.01" max="100" label="Training length" help="Multiplies the number of training steps."/>
            <param argument="--learning-speed" type="float" value="1.0" min="0.0001" max="1000" label="Learning speed" help="Multiplies every learning rate."/>
            <param argument="--device" type="select" label="Device" help="Where to train. 'auto' takes a GPU if there is one. One seed gives different tables on a GPU and on the CPU. To repeat a result, use 'cpu' with the same number of threads, kind of processor and version of PyTorch.">
                <option value="auto" selected="true">auto</option>
                <option value="cpu">cpu</option>
                <option value="cuda">cuda</option>
            </param>
        </section>
    </inputs>
    <outputs>
        <data name="corrected_table" format="tabular" from_work_dir="out/table.data" label="abaco: corrected table (${on_string})">
            <expand macro="datatype_of_table"/>
        </data>
        <data name="status" format="tabular" from_work_dir="out/status.tsv" label="abaco: status of each feature (${on_string})"/>
        <data name="latent" format="txt" from_work_dir="out/latent.txt" label="abaco: latent coordinates (${on_string})"/>
        <data name="report" format="html" from_work_dir="out/report.html" label="abaco: report (${on_string})"/>
        <data name="visualization" format="qzv" from_work_dir="out/report.qzv" label="abaco: report for QIIME 2 (${on_string})"/>
        <data name="notes" format="txt" from_work_dir="out/notes.txt" label="abaco: notes (${on_string})"/>
    </outputs>
    <tests>
        <test expect_num_outputs="6">
            <param name="table" value="table.tsv" ftype="tabular"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <section name="advanced">
                <param name="training_length" value="0.2"/>
            </section>
            <output name="status">
                <assert_contents>
                    <has_text_matching expression="feature\d+\tcorrected\tautoencoder"/>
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

Learns a latent space that keeps the groups and hides the batch. By default each count moves to the same quantile of its sample's batch-free distribution, and batches are brought to the same typical depth. The first covariate must be categorical. It needs PyTorch.

The result depends on the random seed more than other methods' do.

Afterwards, run ``evaluate`` on the two tables to see whether it worked.

@INPUT_HELP@

**Outputs**

- **Corrected table**: The corrected counts, with the same samples and features.
- **Status**: For each feature: whether it was corrected, how, and how many zeros changed.
- **Latent**: The samples' latent coordinates, as an ordination that Emperor opens.
- **Report**: The training curves and the latent space.
- **Notes**: What was done and what to beware of, in words.
    ]]></help>
    <citations>
        <citation type="doi">10.1093/nar/gkag227</citation>
    </citations>
</tool>
