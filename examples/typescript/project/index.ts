import * as path from "path";
import * as util from "util";
import * as pulumi from "@pulumi/pulumi";

interface Thing {
  name: string;
  value: unknown;
}

// Sends one operation to the local cloud. The result is undefined if the thing is gone.
async function operate(op: string, thing: { id?: string } & Thing): Promise<({ id: string } & Thing) | undefined> {
  const response = await fetch(`${process.env.LOCALCLOUD_ENDPOINT}/operations`, {
    method: "POST",
    body: JSON.stringify({ op, thing }),
  });
  if (response.status === 410) {
    return undefined;
  }
  if (!response.ok) {
    throw new Error(`cannot ${op} ${thing.name}: ${await response.text()}`);
  }
  return (await response.json()) as { id: string } & Thing;
}

// A dynamic provider is code of the program's own, which Pulumi keeps in the state.
const provider: pulumi.dynamic.ResourceProvider<Thing, Thing> = {
  async create({ name, value }) {
    const created = await operate("create", { name, value });
    return { id: created!.id, outs: { name, value } };
  },
  async read(id, known) {
    const found = await operate("read", { id, name: known?.name ?? "", value: null });
    return found ? { id, props: { name: found.name, value: found.value } } : { id: "" };
  },
  async diff(_id, olds, news) {
    const replaces = olds.name === news.name ? [] : ["name"];
    return { changes: replaces.length > 0 || !util.isDeepStrictEqual(olds.value, news.value), replaces };
  },
  async update(id, _olds, { name, value }) {
    await operate("update", { id, name, value });
    return { outs: { name, value } };
  },
  async delete(id, { name }) {
    await operate("delete", { id, name, value: null });
  },
};

class CloudThing extends pulumi.dynamic.Resource {
  declare readonly value: pulumi.Output<unknown>;

  constructor(name: string, value: pulumi.Input<unknown>) {
    super(provider, name, { name, value });
  }
}

const site = new CloudThing("site", {
  greeting: new pulumi.Config().get("greeting") ?? "Hello",
  // Every run has the project at one path, so this input never shows a change.
  folder: path.join(__dirname, "public"),
});

export const deployed = site.value;
