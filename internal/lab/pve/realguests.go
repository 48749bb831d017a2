package pve

import (
	"cmp"
	"errors"
	"io"
	"os"
	"time"
)

// qcow2Magic is how a cloud image begins, simulated or real.
const qcow2Magic = "QFI\xfb"

// readUpload reads an uploaded file. It keeps the content only if a real guest is to boot from it.
func (c storageAPI) readUpload(r io.Reader, algorithm string) (uploadedFile, error) {
	if !c.settings.RealGuests {
		return digestFile(r, algorithm)
	}
	kept, err := os.CreateTemp(c.settings.Dir, "upload-")
	if err != nil {
		return uploadedFile{}, err
	}
	file, err := digestFile(io.TeeReader(r, kept), algorithm)
	file.path = kept.Name()
	return file, errors.Join(err, kept.Close())
}

// pressPowerButton starts the shutdown of a real guest. The task fails at its time limit, unless
// the test that runs the guest sees it go off and ends the task first.
func (c powerAPI) pressPowerButton() (any, error) {
	vm, err := c.vm("VM.PowerMgmt")
	if err != nil {
		return nil, err
	}
	if err := c.checkUnlocked(vm); err != nil || !vm.Running {
		return c.startVMTask("qmshutdown", vm, err), nil
	}
	const defaultSeconds = 60
	upid := c.startVMTask("qmshutdown", vm, serverError("VM quit/powerdown failed - got timeout"))
	tasks := c.w.Proxmox.Tasks
	tasks[len(tasks)-1].End = c.now.Add(time.Duration(cmp.Or(c.integer("timeout"), defaultSeconds)) * time.Second)
	return upid, nil
}
