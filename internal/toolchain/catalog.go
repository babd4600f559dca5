package toolchain

import (
	"maps"
	"slices"
)

// The programs that can be installed.
const (
	Bash                  = "bash"
	ControllerGen         = "controller-gen"
	Etcd                  = "etcd"
	GolangciLint          = "golangci-lint"
	Helm                  = "helm"
	InitDB                = "initdb"
	KubeAPIServer         = "kube-apiserver"
	KubeControllerManager = "kube-controller-manager"
	Kubectl               = "kubectl"
	MotoServer            = "moto_server"
	Node                  = "node"
	NPM                   = "npm"
	NPX                   = "npx"
	Postgres              = "postgres"
	Pulumi                = "pulumi"
	PulumiDynamicNode     = "pulumi-resource-pulumi-nodejs"
	PulumiLanguageYAML    = "pulumi-language-yaml"
	Temporal              = "temporal"
	TemporalServer        = "temporal-server"
	TemporalSQLTool       = "temporal-sql-tool"
	Terraform             = "terraform"
	Tofu                  = "tofu"
	Workflowcheck         = "workflowcheck"
)

// The providers that can be installed. [Mirrors] offers them to OpenTofu and Terraform.
const (
	ProviderArchive    = "terraform-provider-archive"
	ProviderAWS        = "terraform-provider-aws"
	ProviderExternal   = "terraform-provider-external"
	ProviderKubernetes = "terraform-provider-kubernetes"
	ProviderLocal      = "terraform-provider-local"
	ProviderNull       = "terraform-provider-null"
	// ProviderNullOlder is an earlier version of ProviderNull, for tests of which one is selected.
	ProviderNullOlder = "terraform-provider-null-older"
	ProviderRandom    = "terraform-provider-random"
	ProviderTime      = "terraform-provider-time"
	ProviderTLS       = "terraform-provider-tls"
)

const pulumiVersion = "3.277.0"

// withoutXDS is the build tag that leaves out the xDS stack of Google Cloud Storage's gRPC client. No program here
// needs it: Pulumi's gs:// backend uses HTTP.
const withoutXDS = "disable_grpc_modules"

var catalog = byProgram(
	// The images take their shell and its tools from this one prefix.
	condaPackage{name: "bash", version: "5.2.37", provides: []string{Bash}, extras: []string{
		"coreutils=9.11", "grep=3.12", "procps-ng=4.0.6", "sed=4.10", "util-linux=2.42.2",
	}},
	condaPackage{name: "etcd", version: "3.4.16", provides: []string{Etcd}},
	condaPackage{name: "golangci-lint", version: "2.12.2", provides: []string{GolangciLint}},
	condaPackage{name: "kubernetes-client", version: "1.34.3", provides: []string{Kubectl}},
	condaPackage{name: "kubernetes-helm", version: "4.2.0", provides: []string{Helm}},
	condaPackage{name: "kubernetes-server", version: "1.34.3", provides: []string{KubeAPIServer, KubeControllerManager}},
	condaPackage{name: "moto", version: "5.1.22", provides: []string{MotoServer}, extras: []string{
		"flask=3.1.3", "flask-cors=6.0.2", "cfn-lint=1.47.1",
	}},
	condaPackage{name: "nodejs", version: "22.22.3", provides: []string{Node, NPM, NPX}},
	condaPackage{name: "opentofu", version: "1.11.5", provides: []string{Tofu}},
	condaPackage{name: "postgresql", version: "18.6", provides: []string{InitDB, Postgres}},
	condaPackage{name: "temporalio-cli", version: "1.7.0", provides: []string{Temporal}},
	// Its licence allows tests, and no place in an image.
	condaPackage{name: "terraform", version: "1.15.5", provides: []string{Terraform}},

	condaProvider{program: ProviderArchive, typeName: "archive", version: "2.8.0"},
	condaProvider{program: ProviderAWS, typeName: "aws", version: "6.46.0"},
	condaProvider{program: ProviderExternal, typeName: "external", version: "2.4.0"},
	condaProvider{program: ProviderKubernetes, typeName: "kubernetes", version: "3.1.0"},
	condaProvider{program: ProviderLocal, typeName: "local", version: "2.9.0"},
	condaProvider{program: ProviderNull, typeName: "null", version: "3.3.0"},
	condaProvider{program: ProviderNullOlder, typeName: "null", version: "3.2.4"},
	condaProvider{program: ProviderRandom, typeName: "random", version: "3.9.0"},
	condaProvider{program: ProviderTime, typeName: "time", version: "0.14.0"},
	condaProvider{program: ProviderTLS, typeName: "tls", version: "4.3.0"},

	nodeSDK{},

	goProgram{
		name: ControllerGen, version: "0.23.0", takes: "1 to 2 minutes",
		pkg: "sigs.k8s.io/controller-tools/cmd/controller-gen",
	},
	goProgram{
		name: Pulumi, version: pulumiVersion, takes: "2 to 8 minutes",
		pkg:     "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi",
		ldflags: "-X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=v" + pulumiVersion,
		tags:    withoutXDS,
	},
	goProgram{
		name: PulumiLanguageYAML, version: "1.36.0", takes: "1 to 3 minutes",
		pkg: "github.com/pulumi/pulumi-yaml/cmd/pulumi-language-yaml",
	},
	goProgram{
		name: TemporalServer, version: "1.31.2", takes: "2 to 5 minutes",
		pkg: "go.temporal.io/server/cmd/server", tags: withoutXDS, unoptimized: true,
	},
	goProgram{
		name: TemporalSQLTool, version: "1.31.2", takes: "under a minute",
		// With the server's module and flags, it reuses the server's compiled packages.
		pkg: "go.temporal.io/server/cmd/tools/sql", module: TemporalServer, tags: withoutXDS, unoptimized: true,
	},
	goProgram{
		name: Workflowcheck, version: "0.6.0", takes: "under a minute",
		pkg: "go.temporal.io/sdk/contrib/tools/workflowcheck",
	},
)

// Names returns the programs that can be installed, sorted.
func Names() []string {
	return slices.Sorted(maps.Keys(catalog))
}

func byProgram(sources ...source) map[string]source {
	index := map[string]source{}
	for _, s := range sources {
		for _, program := range s.programs() {
			index[program] = s
		}
	}
	return index
}
