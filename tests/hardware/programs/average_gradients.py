"""Each rank trains on the GPU, and the ranks average their gradients through MPI."""

import torch
from mpi4py import MPI

world = MPI.COMM_WORLD
torch.manual_seed(0)
model = torch.nn.Linear(256, 256, bias=False).cuda()
torch.manual_seed(1 + world.rank)
# The loader forks its workers from a process that is already being recorded.
for batch in torch.utils.data.DataLoader(torch.randn(640, 256), batch_size=64, num_workers=2):
    model.zero_grad()
    model(batch.cuda()).square().mean().backward()
    gradient = model.weight.grad.cpu().numpy()
    world.Allreduce(MPI.IN_PLACE, gradient)
    with torch.no_grad():
        model.weight -= torch.from_numpy(gradient).cuda() / world.size
if world.rank == 0:
    print(model.weight.double().sum().item())
