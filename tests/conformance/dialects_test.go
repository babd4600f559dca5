package conformance

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine/cloudformation"
	"holdfast.dev/holdfast/activities/engine/tofu"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localaws"
	"holdfast.dev/holdfast/tests/localcloud/provider"
)

// declared is a resource of a program that every engine can run.
type declared struct {
	// name is the thing's name in the cloud, if that is not the resource's. A change to it replaces the thing.
	name  string
	value string
	// secret says that the program marks the value as one.
	secret bool
	// after names a resource from which the value comes, once that has been created.
	after string
	// fields, in JSON, are an object that is the value.
	fields string

	importID, movedFrom string
	// retained says that the thing is to outlast its resource. forgotten says that the program has dropped such a resource.
	retained, forgotten bool
	// warns has the engine warn of the resource.
	warns bool
}

// program has the resources by name.
type program map[string]declared

// dialect is one engine's way to say the same.
type dialect struct {
	*planner

	engine string
	write  func(program) map[string]string
	// name, value and fields lead to those parts of a resource.
	name, value, fields []string
	// importsAndMoves says that a program can ask for both.
	importsAndMoves bool
}

func pathOf(keys []string, more ...string) (path plandoc.Path) {
	for _, key := range append(keys[:len(keys):len(keys)], more...) {
		path = path.Field(key)
	}
	return path
}

func valueAt(v plandoc.Value, keys []string) plandoc.Value {
	for _, key := range keys {
		v = v.Fields[key]
	}
	return v
}

type object = map[string]any

func jsonOf(value object) string { return string(harness.JSON(value).Raw) }

// pulumiPlanner has the local cloud's provider as the version 0.1.0 of a downloaded plugin.
func pulumiPlanner(t *testing.T, aws *harness.Moto) *planner {
	p := newPlanner(t, pulumiInFolder(t, aws))
	p.installPlugin("0.1.0")
	return p
}

func (p *planner) installPlugin(version string) {
	const plugin = "pulumi-resource-localcloud"
	link(p.t, plugin, filepath.Join(p.env["HOME"], ".pulumi", "plugins", "resource-localcloud-v"+version, plugin))
}

func link(t *testing.T, built, path string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.Symlink(filepath.Join(harness.BinDir(), built), path))
}

const pulumiThing = "localcloud:index:Thing"

func pulumiURN(name string) string { return "urn:pulumi:dev::app::" + pulumiThing + "::" + name }

func pulumiDialect(t *testing.T, aws *harness.Moto) dialect {
	write := func(resources program) map[string]string {
		written := object{}
		for name, r := range resources {
			properties, options := object{"name": cmp.Or(r.name, name), "value": r.value}, object{"retainOnDelete": r.retained}
			switch {
			case r.forgotten:
				continue
			case r.secret:
				properties["value"] = object{"fn::secret": r.value}
			case r.after != "":
				properties["value"] = "${" + r.after + ".id}"
			case r.fields != "":
				properties["value"] = json.RawMessage(r.fields)
			case r.warns:
				properties["value"] = provider.Deprecated
			case r.importID != "":
				options["import"] = r.importID
			case r.movedFrom != "":
				options["aliases"] = []string{pulumiURN(r.movedFrom)}
			}
			written[name] = object{"type": pulumiThing, "properties": properties, "options": options}
		}
		return map[string]string{"Pulumi.yaml": jsonOf(object{"name": "app", "runtime": "yaml", "resources": written})}
	}
	return dialect{
		planner: pulumiPlanner(t, aws), engine: pulumiopts.Engine, write: write, importsAndMoves: true,
		name: []string{"name"}, value: []string{"value"}, fields: []string{"value"},
	}
}

func tofuDialect(t *testing.T, aws *harness.Moto) dialect {
	const plugin = "terraform-provider-localcloud"
	folder := t.TempDir()
	backend := fmt.Sprintf(`backend "local" { path = %q }`, filepath.Join(folder, "state"))
	p := newPlanner(t, &rig{
		factory: tofu.New, env: useEngines(t, aws), cache: t.TempDir(),
		options: tofuopts.Options{Workspace: tofuopts.DefaultWorkspace, CustomBackend: backend},
	})
	link(t, plugin, filepath.Join(folder, "holdfast.dev", "local", "localcloud", "0.1.0", runtime.GOOS+"_"+runtime.GOARCH, plugin))
	p.env["TF_CLI_CONFIG_FILE"], p.env["CHECKPOINT_DISABLE"] = filepath.Join(folder, "tofurc"), "1"
	mirror := fmt.Sprintf("provider_installation {\n  filesystem_mirror { path = %q }\n}\n", folder)
	require.NoError(t, os.WriteFile(p.env["TF_CLI_CONFIG_FILE"], []byte(mirror), 0o600))

	write := func(resources program) map[string]string {
		module := []string{harness.RequireProvider}
		add := func(format string, args ...any) { module = append(module, fmt.Sprintf(format, args...)) }
		for name, r := range resources {
			address, value := "localcloud_thing."+name, fmt.Sprintf("%q", r.value)
			switch {
			case r.forgotten:
				add("removed {\n from = %s\n lifecycle { destroy = false }\n}", address)
				continue
			case r.fields != "":
				add("resource \"terraform_data\" %q { input = %s }", name, r.fields)
				continue
			case r.secret:
				value = "sensitive(" + value + ")"
			case r.after != "":
				value = "localcloud_thing." + r.after + ".id"
			case r.warns:
				add("check %q {\n assert {\n  condition = %s.name == \"\"\n  error_message = \"It has a name.\"\n }\n}", name, address)
			case r.importID != "":
				add("import {\n to = %s\n id = %q\n}", address, r.importID)
			case r.movedFrom != "":
				add("moved {\n from = localcloud_thing.%s\n to = %s\n}", r.movedFrom, address)
			}
			add("resource \"localcloud_thing\" %q {\n name = %q\n value = %s\n}", name, cmp.Or(r.name, name), value)
		}
		return map[string]string{"main.tf": strings.Join(module, "\n") + "\n"}
	}
	return dialect{
		planner: p, engine: tofuopts.Engine, write: write, importsAndMoves: true,
		name: []string{"name"}, value: []string{"value"}, fields: []string{"input"},
	}
}

// cloudFormationDialect has no fields, as the scripted AWS takes only strings for values.
func cloudFormationDialect(t *testing.T, _ *harness.Moto) dialect {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	p := newPlanner(t, &rig{factory: cloudformation.New, env: map[string]string{}, options: cfnopts.Options{
		Namespace: "team", Name: "app", StackName: "app", Template: "template", Region: "us-east-1", Poll: 10 * time.Millisecond,
	}})
	aws := localaws.Start(t, p.cloud.URL)
	p.inputs = []snapshot.Binding{{Values: map[string]string{
		"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_ENDPOINT_URL": aws.URL,
	}}}
	write := func(resources program) map[string]string {
		parameters, written := object{}, object{}
		for name, r := range resources {
			properties := object{"Name": cmp.Or(r.name, name), "Value": r.value}
			resource := object{"Type": localaws.ThingType, "Properties": properties}
			switch {
			case r.forgotten:
				continue
			case r.secret:
				parameters[name+"Value"], properties["Value"] = object{"Type": "String", "NoEcho": true, "Default": r.value}, "${"+name+"Value}"
			case r.after != "":
				properties["Value"] = "${" + r.after + ".value}"
			case r.warns:
				aws.Warn("It has a name.")
			case r.retained:
				resource["DeletionPolicy"] = "Retain"
			}
			written[name] = resource
		}
		return map[string]string{"template": jsonOf(object{"Parameters": parameters, "Resources": written})}
	}
	return dialect{
		planner: p, engine: cfnopts.Engine, write: write, name: []string{"Properties", "Name"}, value: []string{"Properties", "Value"},
	}
}
