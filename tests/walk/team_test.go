package walk

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	cfnv1 "holdfast.dev/holdfast/api/cloudformation/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/tests/harness"
)

const (
	pulumi         = "stack/"
	terraform      = "terraform/"
	cloudFormation = "cloudformationstack/"

	// app names the program, the stack, and the first object.
	app = "app"
)

// team has a namespace, a cloud, and at most one stack. Its fields are what it has written in its manifests.
type team struct {
	*harness.World
	t      *testing.T
	random *rand.Rand
	engine string

	name, backend       string
	version, newest     int
	destroys, suspended bool
	// exists is false between an object's deletion and its return, and disbanded is true once the namespace is gone.
	exists, disbanded bool
	// replacing has the ids of the things whose replacement it has interrupted.
	replacing []string
	// names counts the names that it has made up.
	names int
}

func newTeam(t *testing.T, env *harness.Env, engine string, random *rand.Rand) *team {
	tm := &team{World: env.World(t), t: t, random: random, engine: engine, name: app, backend: "first"}
	tm.AllowRunner()
	tm.rotate()
	tm.configure(tm.Cloud.URL)
	tm.create()
	tm.settle()
	return tm
}

func (tm *team) object() string { return tm.engine + tm.name }

func (tm *team) newName(prefix string) string {
	tm.names++
	return fmt.Sprint(prefix, tm.names)
}

// things makes each change of version update one thing, create one, delete one, and leave the database alone.
func (tm *team) things() harness.Things {
	return harness.Things{"database": "rows", "setting": fmt.Sprint("v", tm.version), fmt.Sprint("part", tm.version): "made"}
}

func (tm *team) publish(version int) {
	tm.version, tm.newest = version, max(version, tm.newest)
	tm.Revise(tm.engine+app, tm.things())
}

// rotate gives the cloud a new token, and refuses the old one.
func (tm *team) rotate() {
	token := tm.newName(tm.Namespace + "-token-")
	tm.Cloud.RequireToken(token)
	if tm.Secret("cloud", map[string]string{"LOCALCLOUD_TOKEN": token}); tm.engine == cloudFormation {
		tm.UseAWS(tm.AWS.URL, token)
	}
}

func (tm *team) configure(endpoint string) {
	tm.ConfigMap("cloud", map[string]string{"LOCALCLOUD_ENDPOINT": endpoint, "NOTE": tm.newName("note")})
}

func (tm *team) create() {
	tm.publish(tm.newest + 1)
	tm.exists, tm.suspended, tm.destroys = true, false, tm.random.IntN(2) == 0
	tm.declare()
}

func (tm *team) folder(backend string) string {
	dir := filepath.Join(tm.StateDir(tm.Namespace), backend)
	require.NoError(tm.t, os.MkdirAll(dir, 0o700))
	return dir
}

// declare creates or replaces the object, with the defaults of all that the walk does not vary.
func (tm *team) declare() {
	cloud := corev1.LocalObjectReference{Name: "cloud"}
	switch tm.engine {
	case pulumi:
		stack := &pulumiv1.Stack{ObjectMeta: tm.Meta(tm.name)}
		tm.Put(stack, func() {
			stack.Spec = tm.NewStack(app).Spec
			delete(stack.Spec.EnvRefs, "LOCALCLOUD_ENDPOINT")
			stack.Spec.Envs, stack.Spec.EnvSecrets, stack.Spec.RetryMaxBackoffDurationSeconds = []string{cloud.Name}, []string{cloud.Name}, 1
			stack.Spec.Backend, stack.Spec.DestroyOnFinalize, stack.Spec.Suspend = "file://"+tm.folder(tm.backend), tm.destroys, tm.suspended
		})
	case terraform:
		module := &terraformv1.Terraform{ObjectMeta: tm.Meta(tm.name)}
		tm.Put(module, func() {
			module.Spec = tm.NewTerraform(app).Spec
			module.Spec.RunnerPodTemplate.Spec = harness.JSON(map[string][]corev1.EnvFromSource{"envFrom": {
				{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: cloud}}, {SecretRef: &corev1.SecretEnvSource{LocalObjectReference: cloud}},
			}})
			module.Spec.BackendConfig = &terraformv1.BackendConfig{SecretSuffix: tm.backend, InClusterConfig: true}
			module.Spec.DestroyResourcesOnDeletion, module.Spec.Suspend = tm.destroys, tm.suspended
		})
	default:
		stack := &cfnv1.CloudFormationStack{ObjectMeta: tm.Meta(tm.name)}
		tm.Put(stack, func() {
			stack.Spec = tm.NewCloudFormation(app).Spec
			stack.Spec.DestroyStackOnDeletion, stack.Spec.Suspend = tm.destroys, tm.suspended
		})
	}
}
