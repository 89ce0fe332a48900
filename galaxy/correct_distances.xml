<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->
<tool id="batchcorrect_correct_distances" name="batchcorrect correct-distances" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="BSD-3-Clause">
    <description>Remove batch effects from a distance matrix, for ordination and clustering</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <version_command>batchcorrect --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
        batchcorrect-galaxy correct_distances '$form' --threads \${GALAXY_SLOTS:-1}
        --input distances '$distances' '$distances.ext'
        --input metadata '$metadata' '$metadata.ext'
        #if $advanced.phylogeny
        --input phylogeny '$advanced.phylogeny' '$advanced.phylogeny.ext'
        #end if
        --names '$names'
        && mkdir -p '$report.extra_files_path' && cp out/report/* '$report.extra_files_path'
    ]]></command>
    <configfiles>
        <inputs name="form"/>
        <configfile name="names">distances $distances.element_identifier
metadata $metadata.element_identifier
</configfile>
    </configfiles>
    <inputs>
        <param name="distances" type="data" format="qza,biom1,biom2,tabular,tsv,csv,txt,xlsx" label="Distances" help="Distances between the uncorrected samples of all batches.">
            <expand macro="distance_matrix_datasets"/>
        </param>
        <param name="metadata" type="data" format="tabular,tsv,csv,txt,xlsx" label="Metadata" help="Sample metadata, with the batch column and the covariates.">
            <expand macro="metadata_datasets"/>
        </param>
        <expand macro="batch_column"/>
        <expand macro="covariates"/>
        <expand macro="subject_column"/>
        <expand macro="scale"/>
        <param argument="--reference-batch" type="text" optional="true" label="Reference batch" help="A batch for the others to move to. This matters only for distances to excluded samples, which do not move.">
            <sanitizer sanitize="false"/>
        </param>
        <param argument="--metric" type="select" optional="true" label="Metric" help="Name a metric to give a table of counts or relative abundances in place of the distances.">
            <option value="Bray-Curtis">Bray-Curtis</option>
            <option value="Aitchison">Aitchison</option>
            <option value="Jaccard">Jaccard</option>
            <option value="Canberra">Canberra</option>
            <option value="Manhattan">Manhattan</option>
            <option value="Unweighted UniFrac">Unweighted UniFrac</option>
            <option value="Weighted UniFrac">Weighted UniFrac</option>
        </param>
        <section name="advanced" title="Advanced options">
            <param name="phylogeny" type="data" format="qza,newick,nhx,txt" optional="true" label="Phylogeny" help="A rooted tree, for a UniFrac metric.">
                <expand macro="phylogeny_datasets"/>
            </param>
            <expand macro="categorical_covariates"/>
            <param argument="--exclude-column" type="data_column" data_ref="metadata" use_header_names="true" optional="true" label="Exclude column" help="The metadata column that marks blanks and mock communities. They come back unchanged, and are not analysed as samples. A mock helps to measure the batch effect only if &quot;Replicate column&quot; names it too."/>
            <expand macro="exclude_values"/>
            <expand macro="exclude_kinds"/>
            <expand macro="random_seed"/>
            <expand macro="other_batch_columns"/>
            <expand macro="protect"/>
            <expand macro="replicate_column"/>
        </section>
    </inputs>
    <outputs>
        <data name="corrected_distances" format="tabular" from_work_dir="out/distances.tsv" label="correct-distances: corrected distances (${on_string})"/>
        <data name="distances_artifact" format="qza" from_work_dir="out/corrected_distances.qza" label="correct-distances: corrected distances for QIIME 2 (${on_string})"/>
        <data name="ordination" format="txt" from_work_dir="out/ordination.txt" label="correct-distances: principal coordinates (${on_string})"/>
        <data name="report" format="html" from_work_dir="out/report.html" label="correct-distances: report (${on_string})"/>
        <data name="visualization" format="qzv" from_work_dir="out/report.qzv" label="correct-distances: report for QIIME 2 (${on_string})"/>
        <data name="notes" format="txt" from_work_dir="out/notes.txt" label="correct-distances: notes (${on_string})"/>
    </outputs>
    <tests>
        <test expect_num_outputs="6">
            <param name="distances" value="table.tsv" ftype="tabular"/>
            <param name="metric" value="Bray-Curtis"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <output name="report">
                <assert_contents>
                    <has_text_matching expression="The correction worked"/>
                </assert_contents>
            </output>
            <output name="ordination">
                <assert_contents>
                    <has_text_matching expression="Site\t40\t10"/>
                </assert_contents>
            </output>
            <output name="corrected_distances">
                <assert_contents>
                    <has_text_matching expression="sample01\t0\t0\.\d+"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Moves each batch's centre to the common one. It works for any distance, UniFrac and presence/absence included, changes no table, and leaves the distances within a batch as they were.

Give a distance matrix, such as UniFrac from QIIME 2, or a table and a metric.

@INPUT_HELP@

**Outputs**

- **Corrected distances**: The corrected distances, between the same samples.
- **Ordination**: Their first ten principal coordinates, which Emperor opens.
- **Report**: The verdict, with its figures and numbers.
- **Notes**: What was done and what to beware of, in words.
    ]]></help>
    <citations>
        <citation type="doi">10.1093/bioinformatics/btaa276</citation>
        <citation type="doi">10.1111/j.1442-9993.2001.01070.pp.x</citation>
    </citations>
</tool>
