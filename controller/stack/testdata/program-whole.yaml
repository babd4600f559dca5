# All that Pulumi YAML 1.36 takes beyond release 0.1.0's schema, and keys that it may take one day.
name: app
runtime: {name: yaml, options: {later: true}}
namespace: acme
description: Everything
version: 1.2.3
later: {key: [1]}
pulumi: {requiredVersion: ">=3.200.0"}
config:
  enabled: {type: boolean, default: false}
  names: {type: array, items: {type: string}, secret: true}
  short: text
configuration:
  flag: {type: Boolean, secret: true, name: other}
  short: 3
packages:
  plain: 1.0.0
  declared: {source: terraform-provider, version: 1.0.0, parameters: [acme/acme]}
components:
  pair:
    inputs: {size: {type: integer}}
    resources: {half: {type: "localcloud:index:Thing"}}
    outputs: {id: "${half.id}"}
resources:
  cloud:
    type: pulumi:providers:localcloud
    defaultProvider: true
    properties: ${settings}
    options: {pluginDownloadURL: "https://plugins.example.com"}
  found:
    type: localcloud:index:Thing
    get: {id: {fn::join: ["-", [a, b]]}, later: 1}
  thing:
    type: localcloud:index:Thing
    name: logical name
    later: 1
    properties: {name: thing}
    options:
      aliases: [old, {name: older, noParent: true}]
      customTimeouts: {create: {fn::join: ["", ["1", m]]}, update: 2m, later: 3m}
      deletedWith: ${found}
      dependsOn: ${list}
      envVarMappings: {A: B}
      hideDiffs: [value]
      later: false
      protect: ${enabled}
      providers: ["${cloud}"]
      replaceOnChanges: [value]
      replaceWith: ["${found}"]
      replacementTrigger: 0
      retainOnDelete: false
