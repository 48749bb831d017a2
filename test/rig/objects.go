package rig

import (
	"encoding/json"
	"strings"

	"snowiz/internal/lab/cluster"
	"snowiz/internal/lab/world"
)

func (r *Rig) objectsFile() *world.File[cluster.Objects] {
	r.T.Helper()
	for _, vm := range r.Now().VMs {
		switch {
		case vm.Guest == nil:
		case vm.Guest.Image != nil:
			return cluster.File(r.Dir(), vm.Guest.Image)
		case vm.Disk(vm.Guest.Disk) != nil && vm.Disk(vm.Guest.Disk).HasKubeadmNode():
			return cluster.File(r.Dir(), vm.Disk(vm.Guest.Disk).Debian)
		}
	}
	r.T.Fatal("no cluster runs")
	return nil
}

// Objects returns the objects of the cluster that runs.
func (r *Rig) Objects() *cluster.Objects {
	r.T.Helper()
	objects, err := r.objectsFile().Read()
	r.Check(err)
	return objects
}

// Ref reads RESOURCE/NAMESPACE/NAME, where the last two may be empty.
func Ref(path string) cluster.Ref {
	parts := strings.SplitN(path+"//", "/", 4)
	return cluster.Ref{Resource: parts[0], Namespace: parts[1], Name: parts[2]}
}

// Object returns the object at a Ref's path, or nil.
func (r *Rig) Object(path string) cluster.Object { return r.Objects().Get(Ref(path)) }

// Edit merges JSON into an object, or makes it, as someone else would. Empty JSON deletes it.
func (r *Rig) Edit(path, patch string) {
	r.T.Helper()
	r.Check(r.objectsFile().Update(func(objects *cluster.Objects) error {
		if patch == "" {
			objects.Delete(Ref(path))
			return nil
		}
		var fields cluster.Object
		err := json.Unmarshal([]byte(patch), &fields)
		objects.Patch(Ref(path), fields)
		return err
	}))
}
