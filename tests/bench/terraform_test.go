package bench

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/internal/toolchain"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/mirror"
)

var (
	terraformRounds = flag.Int("terraform-rounds", 5, "How often each change of the VPC module is measured.")
	terraformCLI    = flag.String("terraform-cli", toolchain.Tofu, "The CLI that both sides run: tofu or terraform.")
)

// BenchmarkTerraform measures the CPU time of one changed tag on a VPC, by Holdfast and by hand in turn.
func BenchmarkTerraform(b *testing.B) {
	require.Contains(b, []string{toolchain.Tofu, toolchain.Terraform}, *terraformCLI, "-terraform-cli")
	require.Positive(b, *terraformRounds, "-terraform-rounds")
	cli := countCommands(b, *terraformCLI)
	w := harness.Start(b, devenv.Options{
		ControllerArgs: []string{"--sweep-interval=" + sweep.String()},
		WorkerArgs:     []string{"--log-level=info", "--log-runs=false", "--sandbox-read=" + filepath.Dir(cli.path)},
		WorkerEnv:      []string{"PATH=" + filepath.Dir(cli.path) + ":/usr/bin:/bin"},
	}).World(b)
	aws, providers := harness.StartMoto(b), mirror.Of(b, toolchain.ProviderAWS)
	m := &meter{w: w, cli: cli, costs: map[string][]cost{}}

	hand := newFolder(b, w, aws, providers, cli.path)
	ours := newObject(w, aws, providers)
	for round := range *terraformRounds {
		tag := func(change string) string { return fmt.Sprint(change, round) }

		hand.tag(tag("bare"))
		m.byHand("bare", func() { hand.run("apply", "-auto-approve") })

		hand.tag(tag("automatic"))
		m.byHand("automatic by hand", func() {
			hand.run("plan", "-out=tfplan")
			hand.run("show", "-json", "tfplan")
			hand.run("apply", "tfplan")
		})
		ours.approveWith(terraformv1.ApproveAuto)
		m.byHoldfast("automatic", func() {
			ours.commit(tagFile, tagSetting(tag("automatic")))
			ours.awaitDeployed()
		})
		ours.requireTag(b, tag("automatic"))

		hand.tag(tag("approved"))
		m.byHand("approved by hand", func() {
			hand.run("plan", "-out=tfplan")
			hand.run("show", "-json", "tfplan")
			hand.run("plan", "-refresh-only")
			hand.run("apply", "tfplan")
		})
		ours.approveWith("")
		m.byHoldfast("approved", func() {
			ours.commit(tagFile, tagSetting(tag("approved")))
			w.Annotate(network, holdfastv1.ApproveAnnotation, w.AwaitPlan(network).Pending)
			ours.awaitDeployed()
		})
		ours.requireTag(b, tag("approved"))

		m.byHand("unchanged by hand", func() { hand.run("plan", "-detailed-exitcode") })
		m.byHoldfast("unchanged", func() {
			ours.commit("README.md", tag("unchanged"))
			ours.awaitDeployed()
		})
	}
	m.report()
}

const (
	network = "terraform/network"
	tagFile = "terraform.tfvars"
)

func tagSetting(value string) string { return fmt.Sprintf("release = %q\n", value) }

func networkFiles(w *harness.World, aws *harness.Moto) map[string]string {
	files := w.RealModule("vpc")
	files["provider.tf"], files[tagFile] = aws.Provider(), tagSetting("first")
	return files
}

// folder is a checkout of the module that is initialized and applied. Its state is in a Secret, as the object's is.
type folder struct {
	b        *testing.B
	cli, dir string
	env      []string
}

func newFolder(b *testing.B, w *harness.World, aws *harness.Moto, providers mirror.Mirror, cli string) folder {
	f := folder{b: b, cli: cli, dir: b.TempDir()}
	f.env = append(aws.Environ(), "HOME="+b.TempDir(), "TF_CLI_CONFIG_FILE="+providers.File(b), "CHECKPOINT_DISABLE=1", "TF_INPUT=0")
	for name, content := range networkFiles(w, aws) {
		f.write(name, content)
	}
	f.write("backend.tf", fmt.Sprintf(`terraform {
  backend "kubernetes" {
    config_path   = %q
    namespace     = %q
    secret_suffix = "by-hand"
  }
}`, w.Kubeconfig(devenv.Admin), w.Namespace))
	f.run("init")
	f.run("apply", "-auto-approve")
	return f
}

func (f folder) write(name, content string) {
	require.NoError(f.b, os.WriteFile(filepath.Join(f.dir, name), []byte(content), 0o600))
}

func (f folder) tag(value string) { f.write(tagFile, tagSetting(value)) }

func (f folder) run(args ...string) {
	cmd := exec.CommandContext(f.b.Context(), f.cli, args...)
	cmd.Dir, cmd.Env = f.dir, f.env
	output, err := cmd.CombinedOutput()
	require.NoError(f.b, err, "%s\n%s", args, output)
}

// object is a deployed Terraform of the module.
type object struct {
	w     *harness.World
	aws   *harness.Moto
	files map[string]string
}

func newObject(w *harness.World, aws *harness.Moto, providers mirror.Mirror) object {
	o := object{w: w, aws: aws, files: networkFiles(w, aws)}
	w.Source("network", o.files)
	w.Terraform("network", "", w.UseMoto(aws), w.UseMirror(providers), func(spec *terraformv1.TerraformSpec) {
		spec.Interval, spec.WriteOutputsToSecret = "24h", &holdfastv1.OutputsSecret{Name: "outputs"}
	})
	o.awaitDeployed()
	return o
}

func (o object) commit(name, content string) {
	o.files[name] = content
	o.w.Source("network", o.files)
}

func (o object) approveWith(approvePlan string) {
	o.w.EditTerraform("network", func(spec *terraformv1.TerraformSpec) { spec.ApprovePlan = approvePlan })
	o.awaitDeployed()
}

func (o object) awaitDeployed() {
	o.w.AwaitStatus(network, "to deploy the commit", func(status harness.Status) bool {
		return status.Ready() && slices.ContainsFunc(status.History, func(run holdfastv1.Run) bool {
			return run.Revision == harness.RevisionOf(o.files)
		})
	})
}

func (o object) requireTag(b *testing.B, value string) {
	require.Contains(b, o.aws.Query("ec2", "DescribeVpcs", "VpcId.1", o.w.SecretData("outputs")["vpc_id"]), "<value>"+value+"</value>")
}
