package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/internal/jsonshape"
)

// app is what all commands share: the global flags, the cluster and the terminal.
type app struct {
	// program is the tool's name as its user types it.
	program string
	kinds   []kind
	now     func() time.Time
	// client connects on first use.
	client func() (dynamic.Interface, error)

	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides

	// interactive reports whether a person is behind a stream.
	interactive func(stream any) bool

	in       io.Reader
	out, err printer

	// The flags that several commands have.
	format        format
	allNamespaces bool
	selector      string
	yes           bool
}

func newApp(executable string) *app {
	a := &app{program: "holdfast", kinds: kinds, now: time.Now, interactive: isTerminal, rules: clientcmd.NewDefaultClientConfigLoadingRules()}
	a.rules.MigrationRules = nil // They would write to the user's home folder.
	if strings.HasPrefix(filepath.Base(executable), "kubectl-") {
		a.program = "kubectl holdfast"
	}
	a.client = sync.OnceValues(a.connect)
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
	cmd.Flags().BoolVarP(&a.allNamespaces, "all-namespaces", "A", false, "look in every namespace")
	cmd.Flags().StringVarP(&a.selector, "selector", "l", "", "label selector, such as team=storage")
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
	config.QPS, config.Burst, config.WarningHandlerWithContext = 50, 100, rest.NoWarnings{}
	config.Wrap(jsonshape.CutResponses)
	return config, nil
}

func (a *app) connect() (dynamic.Interface, error) {
	config, err := a.restConfig()
	if err != nil {
		return nil, err
	}
	return dynamic.NewForConfig(config)
}

// secrets connects for the commands that read or write a state.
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

// advise adds what to do to an error from Kubernetes.
func advise(err error) error {
	_, unreachable := errors.AsType[*url.Error](err)
	switch {
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%w; choose another namespace with -n, or ask an administrator for that right", err)
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("%w; log in to the cluster again", err)
	case unreachable, errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("cannot reach Kubernetes: %w; check --kubeconfig and --context", err)
	}
	return err
}

var plainWord = regexp.MustCompile(`^[\w./:=@,-]+$`)

// commandLine spells a command that reaches the same cluster as this one, ready to paste.
func (a *app) commandLine(program string, args ...string) string {
	for _, flag := range [][2]string{
		{"--kubeconfig", a.rules.ExplicitPath}, {"--context", a.overrides.CurrentContext}, {"--cluster", a.overrides.Context.Cluster},
	} {
		if flag[1] != "" {
			args = append(args, flag[0], flag[1])
		}
	}
	words := []string{program}
	for _, arg := range args {
		if !plainWord.MatchString(arg) {
			arg = devenv.ShellQuote(arg)
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}

// commandFor spells one of this tool's commands on an object.
func (a *app) commandFor(o *object, verb string, args ...string) string {
	return a.commandLine(a.program, append(append([]string{verb, shortName(o.ref)}, args...), "-n", o.Namespace)...)
}
