<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->
<tool id="batchcorrect_simulate" name="batchcorrect simulate" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="BSD-3-Clause">
    <description>Simulate a study with a known batch effect</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <version_command>batchcorrect --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
        batchcorrect-galaxy simulate '$form' --threads \${GALAXY_SLOTS:-1}
        #if $template
        --input template '$template' '$template.ext'
        #end if
    ]]></command>
    <configfiles>
        <inputs name="form"/>
    </configfiles>
    <inputs>
        <param name="template" type="data" format="qza,biom1,biom2,tabular,tsv,csv,txt,xlsx" optional="true" label="Template" help="Real counts for scenarios A to F to start from.">
            <expand macro="counts_datasets"/>
        </param>
        <param argument="--scenario" type="select" label="Scenario" help="'zinb' is the ABaCo paper's simulation, and 'zinb-batch-only' the same without biology. A to F are the ConQuR paper's, and need a template: A has no batch effect, in B biology is the stronger, in C the batch is, and D, E and F repeat those with batch tied to depth. 'methylation' is the ComBat-met paper's. 'array' is beta values from Illumina chips ('batch'), with effects of 'position' and 'plate' too.">
            <option value="zinb" selected="true">zinb</option>
            <option value="zinb-batch-only">zinb-batch-only</option>
            <option value="A">A</option>
            <option value="B">B</option>
            <option value="C">C</option>
            <option value="D">D</option>
            <option value="E">E</option>
            <option value="F">F</option>
            <option value="methylation">methylation</option>
            <option value="array">array</option>
        </param>
        <param argument="--n-samples" type="integer" min="4" max="200000" optional="true" label="Number of samples" help="Number of samples. By default, as in the scenario's paper."/>
        <param argument="--n-features" type="integer" min="4" max="5000000" optional="true" label="Number of features" help="Number of features. By default, as in the scenario's paper."/>
        <section name="advanced" title="Advanced options">
            <expand macro="random_seed"/>
            <param argument="--mean-shift" type="float" min="0" max="50" optional="true" label="Mean shift" help="For methylation: the second batch's shift, in percentage points. By default 5."/>
            <param argument="--precision-fold" type="float" min="0.01" max="100" optional="true" label="Precision fold" help="For methylation: the second batch's precision over the first's. By default 2."/>
        </section>
    </inputs>
    <outputs>
        <data name="table" format="tabular" from_work_dir="out/table.tsv" label="simulate: table"/>
        <data name="metadata" format="tabular" from_work_dir="out/metadata.tsv" label="simulate: metadata"/>
        <data name="truth" format="tabular" from_work_dir="out/truth.tsv" label="simulate: true effects"/>
        <data name="batch_free_table" format="tabular" from_work_dir="out/batch-free-table.tsv" label="simulate: batch-free table"/>
        <data name="methylated" format="tabular" from_work_dir="out/methylated.tsv" label="simulate: methylated reads">
            <filter>scenario == 'methylation'</filter>
        </data>
        <data name="coverage" format="tabular" from_work_dir="out/coverage.tsv" label="simulate: coverage">
            <filter>scenario == 'methylation'</filter>
        </data>
        <data name="sample_sheet" format="txt" from_work_dir="out/sample-sheet.csv" label="simulate: sample sheet">
            <filter>scenario == 'array'</filter>
        </data>
    </outputs>
    <tests>
        <test expect_num_outputs="4">
            <param name="n_samples" value="40"/>
            <param name="n_features" value="12"/>
            <output name="table" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="feature01(\t\d+){40}\n"/>
                </assert_contents>
            </output>
            <output name="metadata">
                <assert_contents>
                    <has_text_matching expression="sample01\trun\d"/>
                </assert_contents>
            </output>
            <output name="truth">
                <assert_contents>
                    <has_text_matching expression="group_effect"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="6">
            <param name="scenario" value="methylation"/>
            <param name="n_samples" value="40"/>
            <param name="n_features" value="12"/>
            <output name="methylated" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="feature01(\t\d+){40}\n"/>
                </assert_contents>
            </output>
            <output name="coverage" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="feature01(\t\d+){40}\n"/>
                </assert_contents>
            </output>
            <output name="batch_free_table">
                <assert_contents>
                    <has_text_matching expression="feature01\t0\.\d+"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

The papers' simulations, with two batches (column 'batch') and two groups (column 'group').

Use it to try the other tools, or to see how a method behaves where the answer is known.

**Outputs**

- **Table**: The simulated counts or beta values.
- **Metadata**: Each sample's batch and group.
- **Truth**: Each feature's true effects; 0 is none.
- **Batch free table**: The table without its batches.
- **Methylated**: For 'methylation'.
- **Coverage**: For 'methylation': all reads.
- **Sample sheet**: For 'array': in Illumina's form.
    ]]></help>
    <citations>
        <citation type="doi">10.1038/s41467-022-33071-9</citation>
        <citation type="doi">10.1093/nar/gkag227</citation>
        <citation type="doi">10.1093/nargab/lqaf062</citation>
    </citations>
</tool>
