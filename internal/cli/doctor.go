package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/diagnosis"
	"holdfast.dev/holdfast/internal/doctor"
	"holdfast.dev/holdfast/internal/view"
)

func newDoctor(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [NAME]",
		Short: "Say what will not work, before or after a migration, and how to mend it",
		Long: "Check the installation, and each object in scope, whether it is Holdfast's or still another operator's. Nothing is changed.\n" +
			"The exit code is 0 if all is well, 3 if something will not work, and else 4 if something could not be checked.",
		Example: "  holdfast doctor -A\n  holdfast doctor tf/network -n team -o json",
		Args:    argsAsInUse,
		RunE:    a.onCluster(a.runDoctor),

		ValidArgsFunction: a.completeObjects,
	}
	return a.withJSON(a.withScope(a.withOperatorNamespace(cmd)))
}

func (a *app) runDoctor(ctx context.Context, args []string) error {
	selected, err := a.scope()
	if err != nil {
		return err
	}
	scope := doctor.Scope{Namespace: selected.Namespace, Selector: selected.Selector}
	if len(args) > 0 {
		if a.allNamespaces || a.selector != "" {
			return errors.New("give either a name, or -A and -l")
		}
		if scope.Kinds, scope.Name, err = parseName(args[0]); err != nil {
			return err
		}
	}
	d, err := a.doctor()
	if err != nil {
		return err
	}
	report, err := d.Examine(ctx, scope)
	if notFound, ok := errors.AsType[*view.NotFoundError](err); ok {
		return a.explainNotFound(args[0], notFound)
	} else if err != nil {
		return err
	}

	if err := a.show(report, func() { a.printReport(report) }); err != nil {
		return err
	}
	switch report.Level {
	case doctor.Failure:
		return exitStuck
	case doctor.Unchecked:
		return exitUnfinished
	default:
		return nil
	}
}

func (a *app) doctor() (*doctor.Doctor, error) {
	config, err := a.restConfig()
	if err != nil {
		return nil, err
	}
	config.QPS = -1 // The doctor bounds how many of its many small requests are in flight.
	scheme, err := doctor.Scheme()
	if err != nil {
		return nil, err
	}
	cluster, err := ctrlclient.New(config, ctrlclient.Options{Scheme: scheme, Log: logr.Discard()})
	if err != nil {
		return nil, err
	}
	return &doctor.Doctor{
		Cluster: cluster, Review: a.review, Ask: doctor.Connection{Config: config}.Ask,
		Local: a.localController(), OperatorNamespace: a.operatorNamespace,
	}, nil
}

// localController returns the controller that the kubeconfig of `holdfast dev` names, or nil for any other cluster.
func (a *app) localController() *diagnosis.Local {
	config, err := a.kubeconfig().RawConfig()
	if err != nil {
		return nil
	}
	name := a.overrides.Context.Cluster
	if chosen := config.Contexts[cmp.Or(a.overrides.CurrentContext, config.CurrentContext)]; chosen != nil {
		name = cmp.Or(name, chosen.Cluster)
	}
	var local diagnosis.Local
	if cluster := config.Clusters[name]; cluster != nil {
		if raw, ok := cluster.Extensions[diagnosis.KubeconfigExtension].(*runtime.Unknown); ok && json.Unmarshal(raw.Raw, &local) == nil {
			return &local
		}
	}
	return nil
}

var levelColors = map[doctor.Level]int{doctor.OK: green, doctor.Warning: yellow, doctor.Unchecked: cyan, doctor.Failure: red}

func (a *app) printReport(report doctor.Report) {
	counts := map[doctor.Level]int{}
	printFinding := func(indent, prefix string, f doctor.Finding) {
		const width = len(doctor.Unchecked) + 2
		counts[f.Level]++
		a.out.linef("%s%s%s%s", indent, a.out.paint(levelColors[f.Level], fmt.Sprintf("%-*s", width, f.Level)), prefix, f.Message)
		if f.Fix != "" {
			a.out.linef("%s%*sFix: %s", indent, width, "", f.Fix)
		}
	}
	for _, f := range report.Findings {
		printFinding("", string(f.Check)+": ", f)
	}
	for _, o := range report.Objects {
		owner := ""
		if !o.Migrated {
			owner = " (not Holdfast's yet)"
		}
		a.out.linef("\n%s -n %s%s", view.ShortName(o.ObjectRef), o.Namespace, owner)
		if o.Site != nil {
			a.out.linef("  %-11s%s Its pool is %s.", "Runs", o.Where, o.Pool)
		}
		if o.Image != "" {
			a.out.linef("  %-11s%s, whose tools are not checked.", "Image", o.Image)
		}
		for _, f := range o.Findings {
			printFinding("  ", "", f)
		}
	}

	a.out.linef("\nObjects: %d, failures: %d, not checked: %d, warnings: %d.",
		len(report.Objects), counts[doctor.Failure], counts[doctor.Unchecked], counts[doctor.Warning])
	unlisted := slices.ContainsFunc(report.Findings, func(f doctor.Finding) bool { return f.Check == doctor.Objects })
	if len(report.Objects) == 0 && !a.allNamespaces && !unlisted {
		a.err.linef("No objects found in this namespace; -A looks in all.")
	}
}
