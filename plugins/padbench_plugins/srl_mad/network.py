"""SRL-MAD's network and its loss. Equation numbers refer to the paper."""

import torch
from torch import Tensor, nn

from padbench_plugins.srl_mad.options import SrlMadOptions
from padbench_plugins.srl_mad.spectrum import Spectrum

BAND_COUNT = 3
"""The rings are grouped into a low, a middle and a high frequency band."""


class Network(nn.Module):
    """Compresses an image's residual spectrum to one latent value, and learns to reconstruct it.

    The input, `features`, holds residuals X (n, blocks, BLOCK) in the layout of `Spectrum`.

    1. `project` reduces each ring to one number. This gives the *ring descriptor* x (n, rings).
    2. `band_values` reduces each band of rings to one number, which gives (n, 3).
    3. `encoder` maps those to the latent value z (n, 1).
    4. `decoder` maps z to the reconstructed descriptor y (n, rings).
    5. Each y times its ring of the learned template T reconstructs X (Eq. 4).

    With the `mean` projection, `features` is already the descriptor, and there is no template.
    """

    mask: Tensor
    block_ring: Tensor
    centre: Tensor
    scale: Tensor

    def __init__(self, spectrum: Spectrum, options: SrlMadOptions) -> None:
        super().__init__()
        self.projection = options.projection
        self.rings = spectrum.rings
        self.coefficient_count = int(spectrum.ring_sizes.sum())
        self.band_widths = [len(band) for band in torch.arange(self.rings).tensor_split(BAND_COUNT)]
        self.bands = nn.ModuleList(nn.Linear(width, 1) for width in self.band_widths)
        hidden = options.hidden
        self.encoder = nn.Sequential(nn.Linear(BAND_COUNT, hidden), nn.ReLU(), nn.Linear(hidden, 1))
        self.decoder = nn.Sequential(nn.Linear(1, hidden), nn.ReLU(), nn.Linear(hidden, self.rings))
        # The score is (z - centre) * scale. The detector sets both after training.
        self.register_buffer("centre", torch.tensor(0.0))
        self.register_buffer("scale", torch.tensor(1.0))

        if self.projection != "mean":
            self.register_buffer("mask", torch.tensor(spectrum.mask).float(), persistent=False)
            self.register_buffer("block_ring", torch.tensor(spectrum.block_ring), persistent=False)
            # Free weights start like those of a linear layer on the largest whole ring. Softmax
            # logits start at 0, which gives each ring's mean.
            bound = (2 * spectrum.ring_sizes.max()) ** -0.5 if self.projection == "free" else 0
            self.kernel = nn.Parameter(torch.empty_like(self.mask).uniform_(-bound, bound))
            self.template = nn.Parameter(torch.ones_like(self.mask))

    def ring_weights(self) -> Tensor:
        """Return each coefficient's weight in its ring's projection, as (blocks, BLOCK)."""
        if self.projection == "free":
            return 2 * self.kernel * self.mask  # each coefficient also stands for its mirror image
        # This is a softmax over each ring. Adam moves a logit by about the learning rate in each
        # step, so the exponential cannot overflow.
        exponentials = self.kernel.exp() * self.mask
        return exponentials / self._sum_by_ring(exponentials.sum(1))[self.block_ring, None]

    def project(self, features: Tensor) -> Tensor:
        """Return the ring descriptor (n, rings)."""
        if self.projection == "mean":
            return features
        return self._ring_inner_products(features, self.ring_weights())[0]

    def band_values(self, descriptor: Tensor) -> Tensor:
        """Return the projection of each band of rings (Eq. 3), as (n, 3)."""
        bands = zip(self.bands, descriptor.split(self.band_widths, dim=1), strict=True)
        return torch.cat([layer(rings) for layer, rings in bands], dim=1)

    def latent(self, descriptor: Tensor) -> Tensor:
        """Return the latent value z (n, 1) for a ring descriptor (n, rings)."""
        latent: Tensor = self.encoder(self.band_values(descriptor))
        return latent

    def loss(self, features: Tensor) -> dict[str, Tensor]:
        """Return the reconstruction loss of Eq. 5, minus `constant(features)`, and its terms.

        The loss adds the descriptor's squared error to the mean squared error of the matrix X. The
        reconstructed matrix of Eq. 4 is never built, because for each ring

            |y T - X|^2 = y^2 |T|^2 - 2 y <T, X> + |X|^2.
        """
        if self.projection == "mean":
            reconstructed: Tensor = self.decoder(self.latent(features))
            return {"loss": (reconstructed - features).square().sum(1).mean()}
        template = self.template * self.mask
        descriptor, t_dot_x = self._ring_inner_products(features, self.ring_weights(), template)
        reconstructed = self.decoder(self.latent(descriptor))
        t_dot_t = self._sum_by_ring(template.square().sum(1))
        matrix_error = reconstructed * (reconstructed * t_dot_t - 2 * t_dot_x)
        descriptor_error = (reconstructed - descriptor).square()
        matrix_error = matrix_error / self.coefficient_count
        return {
            "loss": (descriptor_error + matrix_error).sum(1).mean(),
            "descriptor": descriptor_error.detach().sum(1).mean(),
            "matrix": matrix_error.detach().sum(1).mean(),
        }

    def constant(self, features: Tensor) -> Tensor:
        """Return the |X|^2 term of Eq. 5.

        No parameter affects this term, so training leaves it out and saves one pass over X.
        """
        return features.square().sum() / (len(features) * self.coefficient_count)

    def _ring_inner_products(self, features: Tensor, *vectors: Tensor) -> Tensor:
        """Return the inner products of X with each vector, ring by ring, in one pass over X.

        Each vector has the shape (blocks, BLOCK), and the result is (len(vectors), n, rings).
        """
        # (blocks, vectors, BLOCK) @ (blocks, BLOCK, n) gives (blocks, vectors, n).
        per_block = torch.bmm(torch.stack(vectors, dim=1), features.permute(1, 2, 0))
        return self._sum_by_ring(per_block).permute(1, 2, 0)

    def _sum_by_ring(self, per_block: Tensor) -> Tensor:
        """Add up the blocks of each ring, so that (blocks, ...) becomes (rings, ...)."""
        sums = per_block.new_zeros(self.rings, *per_block.shape[1:])
        return sums.index_add(0, self.block_ring, per_block)
