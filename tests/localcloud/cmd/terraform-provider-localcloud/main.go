// Command terraform-provider-localcloud is the local cloud's provider for OpenTofu. It finds
// the cloud through LOCALCLOUD_ENDPOINT, and takes its token from its own block or else from LOCALCLOUD_TOKEN.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"holdfast.dev/holdfast/tests/localcloud"
)

func main() {
	options := providerserver.ServeOpts{Address: "holdfast.dev/local/localcloud"}
	if err := providerserver.Serve(context.Background(), func() provider.Provider { return cloudProvider{} }, options); err != nil {
		fmt.Fprintln(os.Stderr, "terraform-provider-localcloud:", err)
		os.Exit(1)
	}
}

type cloudProvider struct{}

func (cloudProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "localcloud"
}

func (cloudProvider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{"token": schema.StringAttribute{Optional: true, Sensitive: true}}
}

func (cloudProvider) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	resp.Diagnostics = req.Config.GetAttribute(ctx, path.Root("token"), &token)
}

func (cloudProvider) DataSources(context.Context) []func() datasource.DataSource { return nil }

func (cloudProvider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{
		func() resource.Resource { return things{} },
		func() resource.Resource { return things{clocked: true} },
	}
}

// token is the setting of the provider block.
var token types.String

// cloud is one client for the whole process, so that the log of writes tells runs apart.
var cloud = sync.OnceValue(func() *localcloud.Client {
	return localcloud.NewClient(os.Getenv("LOCALCLOUD_ENDPOINT"), cmp.Or(token.ValueString(), os.Getenv("LOCALCLOUD_TOKEN")))
})
