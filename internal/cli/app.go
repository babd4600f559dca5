package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/diagnosis"
	"holdfast.dev/holdfast/internal/jsonshape"
	"holdfast.dev/holdfast/internal/request"
	"holdfast.dev/holdfast/internal/view"
)

// app is what all commands share: the global flags, the cluster and the terminal.
type app struct {
	// program is the tool's name as its user types it.
	program string
	now     func() time.Time

	newClient func() (dynamic.Interface, error)
	// reader and requests are set by connect.
	reader   *view.Reader
	requests request.Client
	// review is the controller's code, which only a main package may import.
	review diagnosis.Reviewer

	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides

	// interactive reports whether a person is behind a stream.
	interactive func(stream any) bool

	in       io.Reader
	out, err printer

	// The flags that several commands have.
	format            format
	allNamespaces     bool
	selector          string
	yes               bool
	operatorNamespace string
}

func newApp(executable string) *app {
	a := &app{program: "holdfast", now: time.Now, interactive: isTerminal, rules: clientcmd.NewDefaultClientConfigLoadingRules()}
	a.rules.MigrationRules = nil // They would write to the user's home folder.
	if strings.HasPrefix(filepath.Base(executable), "kubectl-") {
		a.program = "kubectl holdfast"
	}
	a.newClient = a.newDynamicClient
	return a
}

func (a *app) bindFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&a.rules.ExplicitPath, "kubeconfig", "", "path to the kubeconfig file")
	flags.StringVar(&a.overrides.CurrentContext, "context", "", "kubeconfig context to use")
	flags.StringVarP(&a.overrides.Context.Namespace, "namespace", "n", "", "namespace (default: that of the context)")
	flags.StringVar(&a.overrides.Context.Cluster, "cluster", "", "kubeconfig cluster to use")
	flags.StringVar(&a.overrides.Context.AuthInfo, "user", "", "kubeconfig user to use")
	flags.StringVar(&a.overrides.AuthInfo.Impersonate, "as", "", "user to impersonate")
	flags.StringArrayVar(&a.overrides.AuthInfo.ImpersonateGroups, "as-group", nil, "group to impersonate; may be repeated")
	flags.StringVar(&a.overrides.Timeout, "request-timeout", "30s", "time limit of each request to Kubernetes; 0 means none")
	// These fail only for a flag that does not exist.
	_ = root.RegisterFlagCompletionFunc("namespace", a.completeNamespaces)
	_ = root.RegisterFlagCompletionFunc("context", a.completeContexts)
}

// withScope adds the flags of a command that looks at many objects.
func (a *app) withScope(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVarP(&a.selector, "selector", "l", "", "label selector, such as team=storage")
	return a.withAllNamespaces(cmd)
}

func (a *app) withAllNamespaces(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVarP(&a.allNamespaces, "all-namespaces", "A", false, "look in every namespace")
	return cmd
}

// withOperatorNamespace adds the flag to cmd and its subcommands.
func (a *app) withOperatorNamespace(cmd *cobra.Command) *cobra.Command {
	cmd.PersistentFlags().StringVar(&a.operatorNamespace, "operator-namespace", "",
		"Holdfast's own namespace (default: wherever it is installed)")
	_ = cmd.RegisterFlagCompletionFunc("operator-namespace", a.completeNamespaces) // The flag exists.
	return cmd
}

func (a *app) kubeconfig() clientcmd.ClientConfig {
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(a.rules, &a.overrides)
}

func (a *app) restConfig() (*rest.Config, error) {
	config, err := a.kubeconfig().ClientConfig()
	if err != nil {
		return nil, unusableKubeconfig(err)
	}
	config.QPS, config.Burst = 50, 100
	config.WarningHandlerWithContext = rest.NoWarnings{}
	config.Wrap(jsonshape.CutResponses)
	return config, nil
}

// connect sets up the reader and the requests, once the flags are parsed. It does not yet contact the cluster.
func (a *app) connect() error {
	client, err := a.newClient()
	if err != nil {
		return err
	}
	a.reader = &view.Reader{Client: client, Now: a.now, OnOutage: func(err error) { a.err.linef("Still trying: %v", a.advise(err)) }}
	a.requests = request.Client{Reader: a.reader, FieldManager: "holdfast-cli"}
	return nil
}

func (a *app) newDynamicClient() (dynamic.Interface, error) {
	config, err := a.restConfig()
	if err != nil {
		return nil, err
	}
	return dynamic.NewForConfig(config)
}

// secrets returns a client for the commands that read or write a state, which is kept in Secrets.
func (a *app) secrets() (ctrlclient.Client, error) {
	config, err := a.restConfig()
	if err != nil {
		return nil, err
	}
	return ctrlclient.New(config, ctrlclient.Options{Log: logr.Discard()})
}

func (a *app) namespace() (string, error) {
	namespace, _, err := a.kubeconfig().Namespace()
	if err != nil {
		return "", unusableKubeconfig(err)
	}
	return namespace, nil
}

func unusableKubeconfig(err error) error {
	if clientcmd.IsEmptyConfig(err) {
		return errors.New("no cluster is configured; set KUBECONFIG or give --kubeconfig")
	}
	return fmt.Errorf("%w; check --kubeconfig and --context", err)
}
