package node

import (
	"cmp"

	"snowiz/internal/lab/world"
)

// imageProblem says why the image's own settings keep this VM off the network, if so.
func imageProblem(w *world.World, vm *world.VM, image *world.Image) string {
	static := cmp.Or(image.Static, &world.Static{})
	switch {
	case image.RootFS != "" && w.Mirror.Hosted[image.RootFS] != world.RootFS(image.Release):
		return "the minimal ISO's root file system is not at " + image.RootFS
	case static.VLAN != 0 && world.ParseProperties(vm.Config["net0"])["tag"] != "":
		return "both the guest and its network card add a VLAN tag"
	case static.MAC != "" && static.MAC != macOf(vm):
		return "the guest gave its card another MAC, so the agent does not know the host"
	}
	return ""
}
