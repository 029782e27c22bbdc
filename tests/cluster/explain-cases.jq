# Claims for made-up devices, each with the cause that `drawbridge why` must give. With "none", the scheduler must
# allocate. With "beyond", `why` must say that it cannot evaluate the selector.

def device: {
  attributes: {name: {string: "eth-10"}, mtu: {int: 1500}, up: {bool: true}, firmware: {version: "1.10.0"}, "other.example.com/zone": {int: 1}},
  capacity: {memory: {value: "80Gi"}}};
def in_zone($zone): device | .attributes["other.example.com/zone"].int = $zone;
def shared: {allowMultipleAllocations: true, capacity: {cpus: {value: "4"}}};
def tainted: device + {taints: [{key: "example.com/broken", value: "yes", effect: "NoSchedule"}]};

def selecting($expression): {selectors: [{cel: {expression: ($expression | gsub("@"; "device.attributes['made.example.com']"))}}]};
def taking($cpus): {capacity: {requests: {cpus: $cpus}}};
def zone($zone): selecting("device.attributes['other.example.com'].zone == \($zone)");
def same_zone: [{matchAttribute: "other.example.com/zone"}];
def selectors($cause; $expression): {cause: $cause, devices: [device], requests: [selecting($expression)]};

selectors("none";
  "@.name == 'eth-10' && @.mtu >= 1500 && @.up && @['name'] != \"x\"",
  "@.absent == 1 || !(@.mtu < 9 * 100 + 600)",
  "@.?absent.orValue(3) == 3 && @[?'mtu'].hasValue() && @.?mtu.value() % 1000 / 100 == 5 && -@.mtu == 0 - 1500",
  "!has(@.absent) && has(@.up) && 'mtu' in @ && !has(device.attributes['nowhere.example.com'].mtu)",
  "'other.example.com' in device.attributes && device.attributes[?'nowhere.example.com'].hasValue()",
  "@.name.startsWith('eth') && @.name.endsWith('0') && @.name.contains('-') && @.name.matches(r'^[a-z]+-\\d+$')",
  "@.name.split('-')[1] == '10' && size(@.name) == 6 && @.name.upperAscii().lowerAscii() + 'x' == 'eth-10x' && @.name < 'f'",
  "cel.bind(a, @, a.mtu in [1500, 9000] && ['ib', 'eth'].exists(p, a.name.startsWith(p)) && [1, 2].all(n, n < a.mtu))",
  "device.capacity['made.example.com'].memory.compareTo(quantity('81920Mi')) == 0 // a comment\n && !device.allowMultipleAllocations",
  "@.firmware.isGreaterThan(semver('1.9.0')) && (@.up ? @.mtu != '1500' : @.absent)"),
selectors("selector";
  "@.name == 'eth-1'", "@.mtu == '1500'", "@.absent == 1", "@.absent == 1 || @.mtu > 1500", "!(@.absent == 1 && @.up)",
  "'nowhere.example.com' in device.attributes", "device.attributes['other.example.com'].mtu == 1500",
  "@.name.matches('^th')", "[].exists(p, true)", "@.mtu in [1, 2]", "@.firmware.isLessThan(semver('1.9.0'))",
  "device.capacity['made.example.com'].memory.isGreaterThan(quantity('86G'))",
  "@.name.indexOf('e') == 0 && !@.up"),
selectors("beyond"; "@.name.indexOf('e') == 0", "@.mtu > 1500.5", "[1].exists_one(n, n == @.mtu)"),

{cause: "none", devices: [device, device], requests: [{count: 2}]},
{cause: "too-few", devices: [device, device], requests: [{count: 3}]},
{cause: "too-few", devices: [device, device], requests: [{count: 2}, {}]},
{cause: "none", devices: [in_zone(1), in_zone(2)], requests: [{}, zone(1)]},
{cause: "none", devices: [device, device], requests: [{allocationMode: "All"}]},
{cause: "too-few", devices: [device, device], requests: [{allocationMode: "All"}, {}]},
{cause: "none", devices: [in_zone(2)], requests: [[zone(1), zone(2)]]},
{cause: "selector too-few", devices: [in_zone(2)], requests: [[zone(1), {count: 2}]]},
{cause: "none", devices: [in_zone(1), in_zone(2), in_zone(2)], requests: [{}, {}], constraints: same_zone},
{cause: "constraint", devices: [in_zone(1), in_zone(2)], requests: [{}, {}], constraints: same_zone},
{cause: "none", devices: [in_zone(1), in_zone(2)], requests: [{}, {}], constraints: [same_zone[0] + {requests: ["r0"]}]},
{cause: "constraint", devices: [device], requests: [{}], constraints: [{matchAttribute: "made.example.com/absent"}]},
{cause: "none", devices: [in_zone(1), in_zone(2)], requests: [{}, {}], constraints: [{distinctAttribute: "other.example.com/zone"}]},
{cause: "taint", devices: [tainted], requests: [{tolerations: [{key: "example.com/broken", value: "no"}]}]},
{cause: "none", devices: [tainted], requests: [{tolerations: [{key: "example.com/broken", operator: "Exists"}]}]},
{cause: "capacity", devices: [shared], requests: [taking("5")]},
{cause: "none", devices: [shared], requests: [taking("3"), taking("1")]},
{cause: "too-few", devices: [shared], requests: [taking("3"), taking("2")]},

# A claim with the requests of `held` has been allocated before.
{cause: "none", devices: [shared], held: [taking("3")], requests: [taking("1")]},
{cause: "held", devices: [shared], held: [taking("3")], requests: [taking("2")]},
{cause: "held", devices: [shared], held: [taking("1")], requests: [{}]},
{cause: "held", devices: [device, device], held: [{}], requests: [{allocationMode: "All"}]},
{cause: "held", devices: [in_zone(1), in_zone(1), in_zone(2)], held: [zone(1)], requests: [{}, {}], constraints: same_zone},
{cause: "none", devices: [device, device], held: [{}], requests: [{}]}
