package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"holdfast.dev/holdfast/tests/localcloud"
)

// things is the resource localcloud_thing. A new name replaces a thing.
type things struct {
	// clocked makes it localcloud_clocked_thing, whose read_at moves at each read, as a database's latest restorable time does.
	clocked bool
}

func (t things) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "localcloud_thing"
	if t.clocked {
		resp.TypeName = "localcloud_clocked_thing"
	}
}

func (t things) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{
		"id":    schema.StringAttribute{Computed: true, PlanModifiers: []planmodifier.String{stringplanmodifier.UseStateForUnknown()}},
		"name":  schema.StringAttribute{Required: true, PlanModifiers: []planmodifier.String{stringplanmodifier.RequiresReplace()}},
		"value": schema.StringAttribute{Required: true},
	}
	if t.clocked {
		resp.Schema.Attributes["read_at"] = resp.Schema.Attributes["id"]
	}
}

func (t things) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	resp.Diagnostics = t.do(ctx, localcloud.Create, tfsdk.State(req.Plan), &resp.State)
}

func (t things) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	resp.Diagnostics = t.do(ctx, localcloud.Read, req.State, &resp.State)
}

func (t things) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	resp.Diagnostics = t.do(ctx, localcloud.Update, tfsdk.State(req.Plan), &resp.State)
}

func (t things) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	resp.Diagnostics = t.do(ctx, localcloud.Delete, req.State, &resp.State)
}

func (things) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	resource.ImportStatePassthroughID(ctx, path.Root("id"), req, resp)
}

func (t things) do(ctx context.Context, op localcloud.Op, from tfsdk.State, into *tfsdk.State) diag.Diagnostics {
	var diagnostics diag.Diagnostics
	get := func(name string) string {
		var value types.String
		diagnostics.Append(from.GetAttribute(ctx, path.Root(name), &value)...)
		return value.ValueString()
	}
	wanted := localcloud.Thing{ID: get("id"), Name: get("name"), Value: get("value")}
	if diagnostics.HasError() {
		return diagnostics
	}
	// As in a real cloud, an operation that has begun is not undone by an interrupt.
	found, err := cloud().Do(context.WithoutCancel(ctx), localcloud.Request{Op: op, Thing: wanted})
	switch missing := errors.Is(err, localcloud.ErrNotFound); {
	case missing && op == localcloud.Read, op == localcloud.Delete && (missing || err == nil):
		into.RemoveResource(ctx)
		return nil
	case err != nil:
		return diag.Diagnostics{diag.NewErrorDiagnostic("Cannot "+string(op)+" the thing", err.Error())}
	}
	attributes := map[string]string{"id": found.ID, "name": found.Name, "value": fmt.Sprint(found.Value)}
	if t.clocked && op == localcloud.Update {
		attributes["read_at"] = get("read_at")
	} else if t.clocked {
		attributes["read_at"] = time.Now().Format(time.RFC3339Nano)
	}
	for name, value := range attributes {
		diagnostics.Append(into.SetAttribute(ctx, path.Root(name), value)...)
	}
	return diagnostics
}
