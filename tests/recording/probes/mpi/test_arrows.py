from recording.probes.mpi.jobs import record
from support.stacks import OPEN_MPI_4
from support.tools import query_perfetto

ARROWS = """select extract_arg(send.arg_set_id, 'debug.bytes'), extract_arg(receive.arg_set_id, 'debug.bytes')
            from flow join slice send on send.id = slice_out join slice receive on receive.id = slice_in
            where send.name = 'MPI_Send' order by 1"""


def test_arrows_join_each_send_to_its_receive(stack):
    """After the receive that the program frees, no arrow is better than a wrong one."""
    [arrows] = query_perfetto(record(stack, "arrows.c", 3).export("perfetto"), ARROWS)
    assert arrows == [(4 * count, 4 * count) for count in range(1, 17)]


def test_arrows_survive_when_waits_are_filtered_out():
    job = record(OPEN_MPI_4, "arrows.c", 3, ("--mpi-reject", "MPI_Wait"))
    [arrows] = query_perfetto(job.export("perfetto"), ARROWS)
    assert arrows == [(4 * count, 4 * count) for count in range(1, 17) if count not in (1, 2, 3, 13)]


def test_no_arrow_is_guessed_when_receives_are_filtered_out():
    job = record(OPEN_MPI_4, "arrows.c", 3, ("--mpi-reject", "MPI_Irecv"))
    assert query_perfetto(job.export("perfetto"), ARROWS) == [[]]
