package activities

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/archive/address"
	"holdfast.dev/holdfast/internal/layout"
)

func TestTheArchiveIsKeptFromRuns(t *testing.T) {
	folder, bucket := address.Address{Scheme: address.Folder, Bucket: "/data/archive"}, address.Address{Scheme: address.S3}
	withKeys := address.Address{Scheme: address.S3, Credentials: "/etc/keys"}
	lends := func(o *Options) { o.Policy.WorkerCredentialNamespaces = []string{"team"} }
	for name, test := range map[string]struct {
		archive address.Address
		set     func(*Options)
		hidden  []string
		refusal string
	}{
		"no archive":               {set: lends},
		"keys of its own":          {archive: withKeys, set: lends, hidden: []string{"/etc/keys"}},
		"another cloud's identity": {archive: address.Address{Scheme: address.GCS}, set: lends},
		"only a region is passed":  {archive: bucket, set: func(o *Options) { o.Runner.PassEnv = []string{"AWS_REGION", "ARM_CLIENT_ID"} }},
		"a folder in a file root":  {archive: folder, set: func(o *Options) { o.Confinement.FileRoots = []string{"/data"} }, hidden: []string{"/data/archive"}},
		"beside the states":        {archive: folder, set: func(o *Options) { o.Runner.DefaultBackend = "file:///data/state/{namespace}" }, hidden: []string{"/data/archive"}},

		"the identity is lent":   {archive: bucket, set: lends, refusal: "--aws-identity-namespaces"},
		"the identity is passed": {archive: bucket, set: func(o *Options) { o.Runner.PassEnv = []string{"AWS_ROLE_ARN"} }, refusal: "--pass-env"},
		"metadata is open":       {archive: bucket, set: func(o *Options) { o.Policy.MetadataNamespaces = []string{"*"} }, refusal: "--cloud-metadata"},
		"the keys are readable":  {archive: withKeys, set: func(o *Options) { o.Confinement.Read = []string{"/etc/keys/token"} }, refusal: "--sandbox-read"},
		"among the states":       {archive: folder, set: func(o *Options) { o.Runner.DefaultBackend = "file:///data/{namespace}" }, refusal: "--default-backend"},
		"in a run's folder": {
			archive: address.Address{Scheme: address.Folder, Bucket: "/tmp/archive"},
			set:     func(o *Options) { o.Confinement.Layout = layout.Container }, refusal: "to itself",
		},
	} {
		var o Options
		test.set(&o)
		if err := o.KeepArchiveFromRuns(test.archive); test.refusal != "" {
			assert.ErrorContains(t, err, test.refusal, name)
		} else {
			require.NoError(t, err, name)
			assert.Equal(t, test.hidden, o.Confinement.Hide, name)
		}
	}
}
