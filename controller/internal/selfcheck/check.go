package selfcheck

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/archive"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/diagnosis"
)

// login matches the user and password of a URL.
var login = regexp.MustCompile(`://[^/]*@`)

// Temporal is what a Checker needs of a workflow.Client.
type Temporal interface {
	Diagnose(ctx context.Context) diagnosis.Temporal
	InspectPool(ctx context.Context, request contract.InspectionRequest) (contract.Inspection, error)
	OtherVersions(ctx context.Context, queue string) []string
}

// Checker checks one installation.
type Checker struct {
	Cluster  client.Client
	Temporal Temporal
	Settings diagnosis.Settings
	Served   []kind.Kind
	// ArtifactHost is as in a source.Resolver.
	ArtifactHost string
	// Archive is nil if there is none.
	Archive *archive.Store
}

// Check answers a request.
func (c *Checker) Check(ctx context.Context, request diagnosis.Request) diagnosis.Answer {
	answer := diagnosis.Answer{Version: contract.Version, Settings: c.Settings}
	answer.Settings.GitMirrors = map[string]string{}
	for prefix, mirror := range c.Settings.GitMirrors {
		answer.Settings.GitMirrors[prefix] = login.ReplaceAllString(mirror, "://")
	}
	for _, k := range c.Served {
		answer.Served = append(answer.Served, k.Name)
	}
	if request.OnlySettings {
		return answer
	}
	if answer.Temporal = c.Temporal.Diagnose(ctx); answer.Temporal.Outage != nil {
		return answer
	}

	names := slices.Sorted(maps.Keys(c.tenants()))
	answer.Pools = make([]diagnosis.Pool, len(names))
	workflows := answer.Temporal.Workflows
	var all sync.WaitGroup
	all.Go(func() { answer.Archive = c.checkArchive(ctx) })
	for i, name := range names {
		all.Go(func() {
			pool := diagnosis.Pool{Name: name, Inspection: contract.Inspection{Absent: true}}
			if workflows.Count > 0 || workflows.Unknown != "" { // Every worker of every pool polls for workflows.
				pool = c.inspect(ctx, name, request.Sources[name])
			}
			if pool.Absent {
				pool.OtherVersions = c.Temporal.OtherVersions(ctx, contract.PoolQueue(name))
			}
			answer.Pools[i] = pool
		})
	}
	all.Wait()
	return answer
}

// tenants has the namespaces that may use each pool, among which "*" is all. It leaves out a pool that none may use.
func (c *Checker) tenants() map[string][]string {
	allowed := map[string][]string{contract.DefaultPool: {"*"}}
	for pool, namespaces := range c.Settings.Pools {
		allowed[pool] = slices.DeleteFunc(slices.Clone(namespaces), func(name string) bool { return name == "" })
	}
	maps.DeleteFunc(allowed, func(_ string, namespaces []string) bool { return len(namespaces) == 0 })
	return allowed
}

func (c *Checker) inspect(ctx context.Context, name string, sources []diagnosis.Source) diagnosis.Pool {
	pool := diagnosis.Pool{Name: name}
	var err error
	if len(sources) == 0 {
		if sources, err = c.sample(ctx, name); err != nil {
			pool.NoSample = err.Error()
		}
	}
	request := contract.InspectionRequest{Pool: name}
	var tried []int
	for i, source := range sources[:min(len(sources), diagnosis.MaxSources)] {
		artifact, address := c.locate(ctx, name, source)
		pool.Artifacts = append(pool.Artifacts, artifact)
		if artifact.Untried == "" {
			request.Artifacts, tried = append(request.Artifacts, address), append(tried, i)
		}
	}

	if pool.Inspection, err = c.Temporal.InspectPool(ctx, request); err != nil {
		pool.Failure = contract.Clip(err.Error(), 512)
	}
	if downloads := pool.Findings.Downloads; len(downloads) == len(tried) {
		for i, download := range downloads {
			pool.Artifacts[tried[i]].Download = download
		}
	}
	return pool
}
