"""Two ranks."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
if world.rank == 0:
    world.Send(array("i", range(5)), dest=1)
    pickled = MPI.pickle.dumps("an object")
    world.ssend("an object", dest=1)
    print(f"pickled={len(pickled)}")
else:
    world.Irecv(array("i", range(16))).Wait()
    assert world.recv() == "an object"
total = array("d", [world.rank + 1])
world.Allreduce(MPI.IN_PLACE, total)
assert total[0] == 3
