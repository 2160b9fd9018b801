"""SRL-MAD's ring projection, bands and autoencoder, and its loss."""

import torch
from torch import Tensor, nn

from padbench_plugins.srl_mad.options import SrlMadOptions
from padbench_plugins.srl_mad.spectrum import Spectrum


class Network(nn.Module):
    """Takes residuals (n, blocks, BLOCK), or with the mean projection ring means (n, rings)."""

    mask: Tensor
    block_ring: Tensor
    centre: Tensor
    scale: Tensor

    def __init__(self, spectrum: Spectrum, options: SrlMadOptions) -> None:
        super().__init__()
        self.projection, self.rings = options.projection, spectrum.rings
        self.coefficients = int(spectrum.counts.sum())
        self.widths = [len(band) for band in torch.arange(self.rings).tensor_split(3)]
        self.bands = nn.ModuleList(nn.Linear(width, 1) for width in self.widths)
        hidden = options.hidden
        self.encoder = nn.Sequential(nn.Linear(3, hidden), nn.ReLU(), nn.Linear(hidden, 1))
        self.decoder = nn.Sequential(nn.Linear(1, hidden), nn.ReLU(), nn.Linear(hidden, self.rings))
        # The score is (z - centre) * scale. Both are set after training.
        self.register_buffer("centre", torch.tensor(0.0))
        self.register_buffer("scale", torch.tensor(1.0))
        if self.projection != "mean":
            self.register_buffer("mask", torch.tensor(spectrum.mask).float(), persistent=False)
            self.register_buffer("block_ring", torch.tensor(spectrum.block_ring), persistent=False)
            bound = (2 * spectrum.counts.max()) ** -0.5 if self.projection == "free" else 0
            self.kernel = nn.Parameter(torch.empty_like(self.mask).uniform_(-bound, bound))
            self.template = nn.Parameter(torch.ones_like(self.mask))

    def ring_weights(self) -> Tensor:
        if self.projection == "free":
            return 2 * self.kernel * self.mask  # each stands for its mirror image too
        # Adam moves a logit by about the learning rate a step, so this cannot overflow.
        powers = self.kernel.exp() * self.mask
        return powers / self._per_ring(powers.sum(1))[self.block_ring, None]

    def project(self, features: Tensor) -> Tensor:
        """The ring descriptor (n, rings)."""
        if self.projection == "mean":
            return features
        return self._products(features, self.ring_weights())[0]

    def band_values(self, rings: Tensor) -> Tensor:
        """(n, 3), by Eq. 3."""
        parts = zip(self.bands, rings.split(self.widths, dim=1), strict=True)
        return torch.cat([band(part) for band, part in parts], dim=1)

    def latent(self, rings: Tensor) -> Tensor:
        """z (n, 1)."""
        latent: Tensor = self.encoder(self.band_values(rings))
        return latent

    def loss(self, features: Tensor) -> Tensor:
        """Eq. 5, less `constant(features)`, and without ever forming the matrix of Eq. 4.

        For each ring, |y T - X|^2 = y^2 |T|^2 - 2 y <T, X> + |X|^2.
        """
        if self.projection == "mean":
            rebuilt: Tensor = self.decoder(self.latent(features))
            return (rebuilt - features).square().sum(1).mean()
        template = self.template * self.mask
        rings, overlap = self._products(features, self.ring_weights(), template)
        rebuilt = self.decoder(self.latent(rings))
        matrix = rebuilt * (rebuilt * self._per_ring(template.square().sum(1)) - 2 * overlap)
        return torch.add((rebuilt - rings).square(), matrix / self.coefficients).sum(1).mean()

    def constant(self, features: Tensor) -> Tensor:
        """The part of Eq. 5 that no parameter changes. Training saves the pass that it takes."""
        return features.square().sum() / (len(features) * self.coefficients)

    def _products(self, features: Tensor, *vectors: Tensor) -> Tensor:
        """(len(vectors), n, rings): each ring's inner product with each, in one pass over X."""
        per_block = torch.bmm(torch.stack(vectors, dim=1), features.permute(1, 2, 0))
        return self._per_ring(per_block).permute(1, 2, 0)

    def _per_ring(self, per_block: Tensor) -> Tensor:
        sums = per_block.new_zeros(self.rings, *per_block.shape[1:])
        return sums.index_add(0, self.block_ring, per_block)
